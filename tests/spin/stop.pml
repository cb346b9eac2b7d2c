/* The stop protocol of src/mutator/{host,world,mutator}.c, with any thread as the collector.
 *
 * Checked: no thread touches the heap during a pause, and every stop and every resume completes,
 * even if a thread only ever polls, waits for ever in a system call that it did not declare, or
 * needs the loader's lock.
 * Every shared access here is sequentially consistent in the code.
 *
 * Each BREAK_ macro makes one plausible mistake, which the checker must find. */
#define THREADS 3

bool blocked[THREADS];   /* host.state */
bool attention[THREADS]; /* run_count == 0 */
bool in_call[THREADS];   /* waiting in an undeclared system call */
bool nudged[THREADS];
bool asleep[THREADS];    /* on the futex at `stopping` */
bool locked, stopping, paused;
bool loader, wants_loader; /* the dynamic loader's lock */
byte sleepers;

inline host_await() {
    sleepers++;
    do
    :: atomic { stopping -> asleep[_pid] = true }; !asleep[_pid]
    :: else -> break
    od;
    sleepers--
}

inline host_unblock() {
#ifdef BREAK_CHECK_BEFORE_RUNNING
    !stopping;
    blocked[_pid] = false
#else
    blocked[_pid] = false;
    do
    :: stopping -> blocked[_pid] = true; host_await(); blocked[_pid] = false
    :: else -> break
    od
#endif
}

inline mutator_poll() {
    do
    ::
#ifndef BREAK_REOPEN_AFTER_CHECK
       attention[_pid] = false;
#endif
       if
       :: stopping -> blocked[_pid] = true; host_unblock()
       :: else -> break
       fi
    od;
#ifdef BREAK_REOPEN_AFTER_CHECK
    attention[_pid] = false
#else
    skip
#endif
}

inline take_loader() {
    atomic { !loader -> loader = true }
}

inline world_stop() {
    take_loader();
    stopping = true;
    for (i : 0 .. THREADS - 1) {
        attention[i] = true
    }
    i = 0;
    do
    :: i == THREADS -> paused = true; break
    :: i < THREADS && blocked[i] -> i++
#ifndef BREAK_NO_SIGNAL
    :: i < THREADS && !blocked[i] && in_call[i] && !nudged[i] -> nudged[i] = true
#endif
    :: polite && i < THREADS -> break
#ifndef BREAK_ONE_ROUND
    :: i < THREADS && !blocked[i] && wants_loader -> loader = false; take_loader()
#endif
    od;
    loader = false
}

inline world_resume() {
    paused = false;
#ifdef BREAK_COUNT_SLEEPERS_FIRST
    wake = sleepers > 0;
    stopping = false;
#else
    stopping = false;
    wake = sleepers > 0;
#endif
    d_step {
        for (i : 0 .. THREADS - 1) {
            asleep[i] = asleep[i] && !wake
        }
        i = 0;
        wake = false;
        polite = false
    }
}

/* Thread 0 may collect or load, thread 1 may make undeclared calls, and thread 2 may do both. */
active [THREADS] proctype host() {
    byte i;
    bool wake, polite;
end:
    do
    :: attention[_pid] ->
       mutator_poll();
       assert(!paused)
    :: /* wr_blocking_call, which may never return */
       blocked[_pid] = true;
       if
       :: host_unblock()
       :: break
       fi;
       assert(!paused)
    :: _pid != 0 ->
       in_call[_pid] = true;
       if
       :: skip
       :: skip;
end_call: nudged[_pid]
       fi;
       if
       :: /* The handler blocks the thread, and goes on with its call. */
          atomic { nudged[_pid] -> nudged[_pid] = false };
          blocked[_pid] = true;
          in_call[_pid] = false;
          host_unblock()
       :: /* The call ends first, and a late signal finds the thread elsewhere. */
          atomic { in_call[_pid] = false; nudged[_pid] = false }
       fi;
       assert(!paused)
    :: _pid == 0 -> /* dlopen, by a thread that no signal may stop */
       wants_loader = true;
       take_loader();
       atomic { loader = false; wants_loader = false }
    :: _pid != 1 ->
       blocked[_pid] = true;
       atomic { !locked -> locked = true };
       if
       :: polite = true
       :: skip
       fi;
       world_stop();
       world_resume();
       locked = false;
       host_unblock();
       assert(!paused)
    :: /* A loop that does nothing but poll, from now on. */
       skip;
end_poll:
       attention[_pid]
    od
}
