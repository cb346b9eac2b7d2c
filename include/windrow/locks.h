/* Locks that can be fields of collected objects, movable ones too, or live anywhere else. All
 * zeros is an unlocked lock, and none needs destroying. The collector ignores them: it traces an
 * object whose lock is held like any other.
 *
 * Taking a lock is a safepoint if it has to wait. The waiter counts as stopped and keeps the object
 * alive, but other unrooted objects may die. The try forms and unlocking are not safepoints. Locks
 * are not recursive. Any attached thread may unlock; unlocking what is not locked stops the
 * program. */
#ifndef WINDROW_LOCKS_H
#define WINDROW_LOCKS_H

#include "base.h"

WR_BEGIN_DECLS

/* The fields of both locks are private. */
typedef struct wr_mutex {
    uint32_t state;
} wr_mutex;

WR_API void wr_mutex_lock(wr_thread *t, wr_mutex *mutex);
WR_API bool wr_mutex_try_lock(wr_mutex *mutex);
WR_API void wr_mutex_unlock(wr_mutex *mutex);

/* Many readers or one writer. A waiting writer holds back new readers. */
typedef struct wr_rwlock {
    uint32_t state;
} wr_rwlock;

WR_API void wr_rwlock_read(wr_thread *t, wr_rwlock *lock);
WR_API void wr_rwlock_write(wr_thread *t, wr_rwlock *lock);
WR_API bool wr_rwlock_try_read(wr_rwlock *lock);
WR_API bool wr_rwlock_try_write(wr_rwlock *lock);

/* Ends one hold of either kind. */
WR_API void wr_rwlock_unlock(wr_rwlock *lock);

WR_END_DECLS

#endif
