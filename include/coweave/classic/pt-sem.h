/* The counting semaphore of Adam Dunkels' protothreads. */
#ifndef COWEAVE_CLASSIC_PT_SEM_H
#define COWEAVE_CLASSIC_PT_SEM_H

#include "pt.h"

struct pt_sem {
    unsigned int count;
};

#define PT_SEM_INIT(sem, initial) ((sem)->count = (initial))
#define PT_SEM_SIGNAL(pt, sem) (++(sem)->count)
#define PT_SEM_WAIT(pt, sem)                                                                       \
    do {                                                                                           \
        PT_WAIT_WHILE(pt, (sem)->count == 0);                                                      \
        (sem)->count--;                                                                            \
    } while (0)

#endif
