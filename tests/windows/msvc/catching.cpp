// C++ that switches while it handles an exception, or while one is in flight. main.rs drives it.
extern "C" int __uncaught_exceptions();

using callback = void (*)(void *);

// Throws `value`, and calls `pause` in the handler. Returns what a rethrow then gives.
extern "C" int pause_in_handler(int value, callback pause, void *argument) {
    try {
        try {
            throw value;
        } catch (int) {
            pause(argument);
            throw;
        }
    } catch (int caught) {
        return caught;
    }
}

// Calls `pause` in a destructor, during unwinding. Returns how many were in flight after it.
extern "C" int pause_in_flight(int value, callback pause, void *argument) {
    int in_flight = -1;
    try {
        struct pausing {
            ~pausing() {
                pause(argument);
                in_flight = __uncaught_exceptions();
            }
            callback pause;
            void *argument;
            int &in_flight;
        } local{pause, argument, in_flight};
        throw value;
    } catch (int caught) {
        return caught == value ? in_flight : -1;
    }
}
