#include "core/system/identity.h"
#include "ui/main_window.h"
#include "ui/session/session.h"

#include <QApplication>
#include <QSocketNotifier>

#include <sys/signalfd.h>
#include <unistd.h>

#include <QMessageLogContext>
#include <csignal>
#include <malloc.h>

using namespace pitwall;

namespace {

constexpr std::string_view withoutWindow = " Use a desktop or 'ssh -X', or the command line: 'pitwall --help'.";

int complain(const std::string& message, int status = 1) {
    writeAll(STDERR_FILENO, "pitwall: " + message + '\n');
    return status;
}

/// Qt aborts when it cannot reach the display, which looks like a crash.
void exitOnDisplayFailure(QtMsgType type, const QMessageLogContext&, const QString& message) {
    if (type == QtFatalMsg)
        _exit(complain("cannot open the display." + std::string(withoutWindow)));
    if (type == QtWarningMsg || type == QtCriticalMsg)
        complain(message.toStdString());
}

/// Must come before any thread starts, since threads inherit the mask.
Fd catchEndingSignals() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
        sigaddset(&ending, signal);
    sigprocmask(SIG_BLOCK, &ending, nullptr);
    for (const int signal : {SIGPIPE, SIGXFSZ})
        (void)std::signal(signal, SIG_IGN);
    return Fd(signalfd(-1, &ending, SFD_CLOEXEC));
}

/// Returns whether to start again with simulated GPUs or with real ones, if the user asked for either.
std::optional<bool> runWindow(const StatePaths& paths, const Submitter& submitter, const Fd& endingSignals) {
    const auto preferences = Preferences::load(paths.windowSettings);
    Theme theme(preferences.valueOr({}).theme);
    const bool fromTerminal = isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0;
    Session session(paths, submitter, !fromTerminal);
    MainWindow window(session, theme, preferences.valueOr({}));
    if (!preferences)
        window.showMessage(QString::fromStdString(preferences.error().message));

    std::optional<bool> restart;
    QObject::connect(&window, &MainWindow::simulationChosen, &window, [&](bool simulated) {
        restart = simulated;
        window.close();
    });
    // Ctrl+C and a closed terminal end the window as Quit does, so that the queue is handed over.
    QSocketNotifier notifier(endingSignals.get(), QSocketNotifier::Read);
    QObject::connect(&notifier, &QSocketNotifier::activated, [] { QApplication::exit(); });
    window.show();
    QApplication::exec();

    if (const Status saved = preferences ? window.preferences().save(paths.windowSettings) : Done{}; !saved)
        complain(saved.error().message);
    return restart;
}

} // namespace

int main(int argc, char** argv) {
    if (!ownVariable("DISPLAY") && !ownVariable("WAYLAND_DISPLAY") && !ownVariable("QT_QPA_PLATFORM"))
        return complain("there is no display to open the window on." + std::string(withoutWindow));
    const auto paths = StatePaths::from(ownEnvironment());
    if (!paths)
        return complain(paths.error().message, paths.error().kind == ErrorKind::BadInput ? 2 : 1);
    const std::string program = siblingProgram("pitwall-window");
    const Submitter submitter = ownSubmitter();
    const Fd endingSignals = catchEndingSignals();
    // Left to adapt, malloc keeps each thread's largest scratch space for good.
    mallopt(M_MMAP_THRESHOLD, 512 * 1024);
    mallopt(M_ARENA_MAX, 3);

    std::optional<bool> restart;
    {
        qInstallMessageHandler(exitOnDisplayFailure);
        QApplication::setApplicationName("Pitwall");
        QApplication::setDesktopFileName("pitwall");
        const QApplication application(argc, argv);
        qInstallMessageHandler(nullptr);
        restart = runWindow(*paths, submitter, endingSignals);
    }
    if (!restart)
        return 0;
    setenv("PITWALL_SIMULATE", *restart ? "gpu:8,tpu:4" : "", 1);
    execl(program.c_str(), program.c_str(), nullptr);
    return complain(systemFailure("Cannot start " + program).message);
}
