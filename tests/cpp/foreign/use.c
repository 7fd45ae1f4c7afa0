/* Follows all the headers, as C and as C++: our macros and templates still expand, and the other
 * libraries have their macros. */
#if !defined(signals) || !defined(slots) || !defined(forever) || !defined(min) || !defined(max) || \
    !defined(timeout) || !defined(lines) || !defined(move) || !defined(bytes) || !defined(I)
#error "a macro of another library was lost"
#endif

int step(cw_pt *pt, cw_signals *set) {
    int status, number;
    CW_PT_BEGIN(pt);
    CW_PT_AWAIT(pt, status, cw_signals_wait(set, &number));
    CW_PT_END(pt);
}

#ifdef __cplusplus
cw::task<int> next_signal(cw::signal_set &set) {
    co_return co_await (cw::timeout)(std::chrono::seconds(1), set.wait(cw::async));
}
#endif
