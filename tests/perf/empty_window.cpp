// What any Qt Charts program costs: the window's peer.

#include <QApplication>
#include <QChartView>

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    QChartView view;
    view.resize(1440, 900);
    view.show();
    return QApplication::exec();
}
