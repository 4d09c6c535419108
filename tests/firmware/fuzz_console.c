/* Prints each request as the tester spells it, before its answer. As a fuzz target:
 *   clang -fsanitize=fuzzer,address,undefined -DFUZZ -I firmware tests/firmware/fuzz_console.c firmware/stp_console.c */
#include <stdio.h>

#include "stp_console.h"

static void on_write(void *user, const char *text, size_t size) { fwrite(text, 1, size, user); }

static stp_answer on_send(void *user, const stp_request *request) {
    const char *kinds[] = {"command", "urgent", "general"};
    fprintf(user, "send %u %s %s ", request->tag, kinds[request->kind], request->guaranteed ? "g" : "ng");
    fprintf(user, "%u %u %s", request->destination, request->application, request->size ? "" : "-");
    for (size_t at = 0; at < request->size; at++) fprintf(user, "%02x", request->payload[at]);
    fputs(": ", user);
    return STP_OK;
}

static stp_answer on_set_timer(void *user, stp_timer timer, uint64_t microseconds) {
    fprintf(user, "timer %d %llu: ", (int)timer, (unsigned long long)microseconds);
    return STP_OK;
}

static stp_answer on_control(void *user, stp_control control) {
    fprintf(user, "control %d: ", (int)control);
    return STP_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const stp_callbacks callbacks = {on_write, on_send, NULL, on_control, on_set_timer};
    stp_console console;
    uint8_t payload[8];
    stp_console_init(&console, &callbacks, stdout, payload, sizeof payload);
    stp_console_feed(&console, bytes, size / 2);
    stp_console_feed(&console, bytes + size / 2, size - size / 2);
    return 0;
}

#ifndef FUZZ
int main(void) {
    static uint8_t bytes[1 << 20];
    return LLVMFuzzerTestOneInput(bytes, fread(bytes, 1, sizeof bytes, stdin));
}
#endif
