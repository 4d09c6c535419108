/* The "board" on a POSIX computer: the link is SSDTP on one loopback port, and the UART another port. */
#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

enum { EOP = 0x00, EEP = 0x01, CODE_TO_DEVICE = 0x30, CODE_FROM_DEVICE = 0x31, HEADER = 12, LONGEST = 65535 };
enum { LINK, UART, LINK_LISTENER, UART_LISTENER, SOCKETS };

static struct pollfd sockets[SOCKETS] = {{-1, POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}};
static uint8_t unread[HEADER + LONGEST];
static size_t unread_size;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

static void hang_up(int which) {
    if (sockets[which].fd >= 0) close(sockets[which].fd);
    sockets[which].fd = -1;
    if (which == LINK) unread_size = 0;
}

static void put(int which, const void *bytes, size_t size) {
    /* A tester that has left shows on the next read. */
    if (sockets[which].fd >= 0) send(sockets[which].fd, bytes, size, 0);
}

static void put_frame(uint8_t flag, const uint8_t *payload, size_t size) {
    uint8_t header[HEADER] = {flag};
    header[HEADER - 2] = (uint8_t)(size >> 8);
    header[HEADER - 1] = (uint8_t)size;
    put(LINK, header, HEADER);
    put(LINK, payload, size);
}

void board_packet(const uint8_t *packet, size_t size) { put_frame(EOP, packet, size); }

void board_code(uint8_t code) { put_frame(CODE_FROM_DEVICE, (uint8_t[]){code, 0}, 2); }

void board_uart(const char *text, size_t size) { put(UART, text, size); }

static void read_link(void) {
    static const uint8_t zeros[HEADER - 3];
    ssize_t got = read(sockets[LINK].fd, unread + unread_size, sizeof unread - unread_size);
    bool usable = got > 0;
    unread_size += usable ? (size_t)got : 0;
    while (usable && unread_size >= HEADER && (usable = !memcmp(unread + 1, zeros, sizeof zeros))) {
        size_t size = (size_t)(unread[HEADER - 2] << 8 | unread[HEADER - 1]);
        if (unread_size < HEADER + size) break;
        if (unread[0] == EOP || unread[0] == EEP) device_packet(unread + HEADER, size, unread[0] == EEP, now());
        if (unread[0] == CODE_TO_DEVICE && size) device_code(unread[HEADER]);
        unread_size -= HEADER + size;
        memmove(unread, unread + HEADER + size, unread_size);
    }
    if (!usable) hang_up(LINK);
}

static void read_uart(void) {
    uint8_t bytes[4096];
    ssize_t got = read(sockets[UART].fd, bytes, sizeof bytes);
    if (got > 0)
        device_uart(bytes, (size_t)got, now());
    else
        hang_up(UART);
}

/* Gives the port, which the system picks if `port` is 0. */
static int listen_on(int which, int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    socklen_t size = sizeof address;
    int listener = sockets[which].fd = socket(AF_INET, SOCK_STREAM, 0);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1)) {
        perror("cannot listen");
        exit(1);
    }
    getsockname(listener, (struct sockaddr *)&address, &size);
    return ntohs(address.sin_port);
}

static void take_call(int listener, int which) {
    hang_up(which);
    sockets[which].fd = accept(sockets[listener].fd, NULL, NULL);
    setsockopt(sockets[which].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

int main(int argc, char **argv) {
    int port = argc > 1 ? atoi(argv[1]) : 10030;
    signal(SIGPIPE, SIG_IGN);
    printf("[link]\nurl = \"ssdtp://127.0.0.1:%d\"\n", listen_on(LINK_LISTENER, port));
    printf("[device]\nconsole = \"socket://127.0.0.1:%d\"\n", listen_on(UART_LISTENER, port ? port + 1 : 0));
    printf("allow = [\"commands\", \"codes\", \"foreign\"]\n");
    fflush(stdout);
    device_start();
    for (;;) {
        uint64_t began = now(), next = device_work(began);
        poll(sockets, SOCKETS, next - began > 1000000 ? 1000 : (int)((next - began + 999) / 1000));
        if (sockets[LINK].revents) read_link();
        if (sockets[UART].revents) read_uart();
        if (sockets[LINK_LISTENER].revents) take_call(LINK_LISTENER, LINK);
        if (sockets[UART_LISTENER].revents) take_call(UART_LISTENER, UART);
    }
}
