// Tells ThreadSanitizer of the ordering that Qt 6.4 gives to a thread pool's tasks and to queued calls. Each function
// here stands in front of Qt's own.

#include <QThreadPool>

#include <dlfcn.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): ThreadSanitizer's names.
extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

template <class Signature>
Signature* original(const char* symbol) {
    return reinterpret_cast<Signature*>(dlsym(RTLD_NEXT, symbol));
}

// Its arguments are the receiver, the event and the result.
[[maybe_unused]] const bool registered =
    QInternal::registerCallback(QInternal::EventNotifyCallback, [](void** arguments) {
        __tsan_acquire(arguments[0]);
        return false;
    });

} // namespace

bool QMetaObject::invokeMethodImpl(QObject* object, QtPrivate::QSlotObjectBase* slot, Qt::ConnectionType type,
                                   void* ret) {
    __tsan_release(object);
    return original<bool(QObject*, QtPrivate::QSlotObjectBase*, Qt::ConnectionType, void*)>(
        "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv")(
        object, slot, type, ret);
}

void QThreadPool::start(std::function<void()> functionToRun, int priority) {
    QRunnable* task = QRunnable::create([ this, work = new std::function(std::move(functionToRun)) ]()
                                            __attribute__((no_sanitize("thread"))) {
                                                __tsan_acquire(this);
                                                (*work)();
                                                delete work;
                                                __tsan_release(this);
                                            });
    __tsan_release(this);
    start(task, priority);
}

bool QThreadPool::waitForDone(int msecs) {
    const bool done = original<bool(QThreadPool*, int)>("_ZN11QThreadPool11waitForDoneEi")(this, msecs);
    if (done)
        __tsan_acquire(this);
    return done;
}
