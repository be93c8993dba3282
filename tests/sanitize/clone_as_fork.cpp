// ThreadSanitizer takes every clone for a fork, and a child that shared its parent's memory would spoil its books.
// Both spawn() and QProcess make such children, so here they get a copy.

#include <linux/sched.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): ThreadSanitizer's name.
extern "C" int __interceptor_clone(int (*)(void*), void*, int, void*, int*, void*, int*);

extern "C" int clone(int (*run)(void*), void* stack, int flags, void* argument, int* parentTid, void* tls,
                     int* childTid) {
    return __interceptor_clone(run, stack, flags & ~CLONE_VM, argument, parentTid, tls, childTid);
}
