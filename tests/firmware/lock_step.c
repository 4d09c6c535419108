/* A board on virtual time. Each message is a letter, a time in microseconds and a size, then so many bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

static void say(char letter, uint64_t time, const void *bytes, size_t size) {
    uint64_t head[3] = {(uint64_t)letter, time, size};
    fwrite(head, sizeof head, 1, stdout);
    fwrite(bytes, 1, size, stdout);
}

void board_packet(const uint8_t *packet, size_t size) { say('P', 0, packet, size); }

void board_code(uint8_t code) { say('C', 0, &code, 1); }

void board_uart(const char *text, size_t size) { say('T', 0, text, size); }

int main(void) {
    uint64_t head[3];
    device_start();
    while (fread(head, sizeof head, 1, stdin)) {
        /* Of just this size, so that the sanitizer sees a read past its end. */
        uint8_t *bytes = malloc(head[2]);
        size_t size = fread(bytes, 1, head[2], stdin);
        if (head[0] == 'P' || head[0] == 'E') device_packet(bytes, size, head[0] == 'E', head[1]);
        if (head[0] == 'C') device_code(bytes[0]);
        if (head[0] == 'T') device_uart(bytes, size, head[1]);
        free(bytes);
        say('.', device_work(head[1]), "", 0);
        fflush(stdout);
    }
    return 0;
}
