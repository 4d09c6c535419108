/* A small STP-ISS node with the test console. It does no I/O and reads no clock. */
#ifndef DEVICE_H
#define DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEVICE_NEVER UINT64_MAX

/* The board calls these. Times are in microseconds. */
void device_start(void);
void device_packet(const uint8_t *packet, size_t size, bool eep, uint64_t now);
void device_code(uint8_t code);
void device_uart(const uint8_t *bytes, size_t size, uint64_t now);
/* Runs the timers and sends what waits. Gives the time at which to call it again. */
uint64_t device_work(uint64_t now);

/* The board provides these. */
void board_packet(const uint8_t *packet, size_t size);
void board_code(uint8_t code);
void board_uart(const char *text, size_t size);

#endif
