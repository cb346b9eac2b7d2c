/* The end of a concurrent marking: src/trace/{trace,tracer}.c, the barrier, and src/collect/major.c.
 *
 * Two helpers trace while a mutator rearranges the graph and reads a weak reference. A pause may
 * come at any time, and run out of time at any point. Checked: when a pause ends marking, nothing
 * reachable is white. stop.pml shows that a pause excludes the mutator.
 *
 * Each BREAK_ macro makes one plausible mistake, which the checker must find. */
#define OBJECTS 4
#define NONE OBJECTS
#define WEAK_TARGET 3
#define segment(object) ((object) / 2)

/* The root was 0 at the snapshot, which posted it: 0 -> 2 -> 1, and 3 is only weakly held. */
byte field[OBJECTS] = {2, NONE, 1, NONE};
byte root = 0;
byte whites = 15; /* one word of the bitmap */
bool pending[OBJECTS] = {true, false, false, false};
bool queued[2] = {true, false};

/* With the number of queued segments, these are one word in the code. */
byte tracers;
bool closed, alone;

byte logged = NONE; /* the mutator's log of overwritten values, which has room for one */
bool stopping, in_step, finished;

#define white(object) (whites & (1 << (object)))
#define quiet (tracers == 0 && !queued[0] && !queued[1])

inline shade(object) {
    if
    :: white(object) -> pending[object] = true; queued[segment(object)] = true
    :: else
    fi
}

inline flush() {
    shade(logged);
    logged = NONE
}

/* A tracer holds a set of objects, as bits. */
#define holds(object) (holding & (1 << (object)))

inline take_pending(s) {
    d_step {
        holding = holding | (pending[2 * s] << 2 * s) | (pending[2 * s + 1] << 2 * s + 1);
        pending[2 * s] = false;
        pending[2 * s + 1] = false
    }
}

inline take_segment(s) {
#ifdef BREAK_TAKE_BEFORE_DEQUEUE
    queued[s] -> take_pending(s); queued[s] = false
#else
    atomic { queued[s] -> queued[s] = false }; take_pending(s)
#endif
}

inline pop() {
    atomic {
        holding != 0;
        if
        :: holds(0) -> o = 0
        :: holds(1) -> o = 1
        :: holds(2) -> o = 2
        :: holds(3) -> o = 3
        fi;
        holding = holding & ~(1 << o)
    }
}

/* A tracer that has the trace to itself reads and writes the word in two steps. */
inline claim() {
    if
    :: atomic { by_itself -> o = whites & ~(1 << o) }; atomic { whites = o; o = 0 }
    :: atomic { !by_itself -> whites = whites & ~(1 << o); o = 0 }
    fi
}

/* As in scan_segment, the claim comes after the scan. */
inline scan() {
    pop();
    if
    :: atomic { white(o) -> holding = (holding | (1 << field[o])) & ~(1 << NONE) }; claim()
    :: atomic { !white(o) -> o = 0 }
    fi
}

inline spill() {
    do
    :: pop(); shade(o); o = 0
    :: holding == 0 -> break
    od
}

#ifdef BREAK_ENTER_BESIDE_A_LONE_TRACER
#define may_enter (!closed)
#else
#define may_enter (!closed && !alone)
#endif

/* trace_enter. Whether the trace has been crowded lately is left to chance. */
inline enter() {
    if
    :: tracers == 0 -> by_itself = true; alone = true
    :: skip
    fi;
    tracers++
}

inline leave() {
    d_step { tracers--; alone = alone && !by_itself; by_itself = false }
}

active [2] proctype helper() {
    byte holding, o;
    bool by_itself;
end:
    do
    :: atomic { may_enter && (queued[0] || queued[1]) -> enter() };
       do
       :: take_segment(0)
       :: take_segment(1)
       :: scan()
       :: atomic { by_itself -> by_itself = false; alone = false } /* trace_share */
       :: break
       od;
#ifdef BREAK_LEAVE_BEFORE_SPILL
       leave();
       spill()
#else
       spill();
       leave()
#endif
    od
}

/* Two steps. Between them is a safepoint, and the root has no barrier. */
active proctype mutator() {
    byte steps, taken;
end:
    do
    :: atomic { steps < 2 && !stopping && !finished -> in_step = true; steps++ };
       if
       :: field[root] != NONE -> root = field[root]
       :: field[root] != NONE ->
          taken = field[root];
#ifndef BREAK_NO_BARRIER
          flush();
          logged = taken;
#endif
          field[root] = NONE;
          atomic { root = taken; taken = 0 }
       ::
#ifndef BREAK_NO_WEAK_BARRIER
          shade(WEAK_TARGET);
#endif
          root = WEAK_TARGET
       fi;
       in_step = false
    od
}

#define child(object) ((object) == NONE -> NONE : field[object])

/* A pause as major_advance makes it. One of the two helpers stands for the pause's own tracer. */
active proctype collector() {
    do
    :: stopping = true;
#ifndef BREAK_NO_STOP
       !in_step;
#endif
#ifndef BREAK_LOG_NOT_FLUSHED
       flush();
#endif
       closed = true;
       tracers == 0;
       if
       :: quiet -> break
       :: else -> atomic { closed = false; stopping = false }
       fi
    od;
    finished = true;
    !in_step;
    assert(!white(root) && !white(child(root)) && !white(child(child(root))))
}
