/* The pacer: budgets from measurements. It knows nothing of heaps, threads or clocks. */
#ifndef WINDROW_COLLECT_PACER_H
#define WINDROW_COLLECT_PACER_H

#include "os/compiler.h"

struct pacer_settings {
    uint64_t pause_ns;
    uint64_t growth; /* percent */
    uint64_t limit;  /* bytes, or UINT64_MAX */
    bool generational;
    bool incremental; /* major cycles overlap the program */
    bool verifying;   /* every collection costs a pass over the whole heap */
};

struct pacer {
    struct pacer_settings settings;

    /* Budgets. */
    uint64_t nursery;   /* bytes to allocate before a minor collection that traces */
    uint64_t skip;      /* bytes to promote without tracing, before the next one that does */
    uint64_t skip_step; /* and how many of them in one pause */
    uint64_t slack;     /* bytes that count as allocated while they only lie in threads' runs */
    uint64_t trigger;   /* the size of the old generation at which a major cycle starts */
    uint64_t goal;      /* and the size by which it should have ended */

    /* What it has learnt. */
    double survival;      /* the share of the nursery that lately survived */
    double peak_survival; /* the highest such share, fading */
    uint64_t last_skip;   /* what it skipped before the latest probe */
    double appetite;      /* scales `growth`: higher where major cycles are costly */
    double runway;        /* the share of the growth between cycles that marking needs */
    uint64_t live, work;  /* at the last major cycle; work is the bytes that it had to scan */
    uint64_t root_ns;
    uint64_t allocated; /* ever */
    unsigned threads;
};

struct minor_report {
    uint64_t young_bytes, marked_bytes;
    uint64_t unused_bytes; /* that threads had taken into runs, and gave back */
    uint64_t program_ns;   /* since the last pause */
    uint64_t fixed_ns;     /* roots: the part of the pause that a smaller nursery would not save */
    uint64_t trace_ns;     /* the rest */
    unsigned threads;      /* that can have been allocating at once */
    bool skipped;
    bool abandoned; /* the trace ran out of time, and everything was promoted */
};

struct major_report {
    uint64_t live, work;
    uint64_t root_ns;
    uint64_t grown,
        interval_ns;  /* since the last cycle; no interval unless the trigger began this one */
    uint64_t mark_ns; /* on all threads */
    bool overlapped;
    uint64_t spent;       /* see struct marking_progress */
    uint64_t helper_work; /* the part of the work that helpers did */
};

struct marking_progress {
    uint64_t old_at_start;
    uint64_t spent; /* growth of the old generation since then; see pacer_spend */
    uint64_t work;  /* done so far */
};

enum marking_pace {
    MARKING_ON_TIME,
    MARKING_BEHIND,  /* allocating threads should help */
    MARKING_OVERDUE, /* and wait, if there is nothing to help with */
    MARKING_OUTRUN   /* finish with the world stopped */
};

/* Also for a change of settings; the pacer is all zeros the first time. */
INTERNAL void pacer_configure(struct pacer *pacer, struct pacer_settings settings);

/* Bytes to allocate before the next minor collection. */
INTERNAL uint64_t pacer_young_budget(const struct pacer *pacer);

INTERNAL void pacer_after_minor(struct pacer *pacer, const struct minor_report *report);
INTERNAL void pacer_after_major(struct pacer *pacer, const struct major_report *report);

/* What allocating `young_bytes`, of which `promoted` survive, takes from a marking's allowance.
 * Garbage counts for a little, so that marking ends even if nothing survives. */
static inline uint64_t pacer_spend(uint64_t young_bytes, uint64_t promoted) {
    return greatest(promoted, young_bytes / 8);
}

INTERNAL enum marking_pace pacer_judge(const struct pacer *pacer,
                                       const struct marking_progress *progress);

#endif
