/* stptester's test console for a device's firmware: C99, no heap, no stdio. MIT licence.
 * docs/guides/console.md says how to port it, and what the lines mean. */
#ifndef STP_CONSOLE_H
#define STP_CONSOLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { STP_COMMAND, STP_URGENT, STP_GENERAL } stp_kind;
typedef enum { STP_OK, STP_FULL, STP_UNSUPPORTED, STP_ERROR } stp_answer;
typedef enum { STP_HOLD, STP_RELEASE, STP_FLUSH, STP_RESET } stp_control;
typedef enum { STP_RESEND, STP_LIFETIME_COMMAND, STP_LIFETIME_URGENT, STP_LIFETIME_GENERAL } stp_timer;
typedef enum { STP_SENT, STP_ACKED, STP_EXPIRED } stp_outcome;

/* STP_Message.req. The payload lasts only until the callback returns. */
typedef struct {
    uint32_t tag;
    stp_kind kind;
    bool guaranteed;
    uint32_t destination;
    uint32_t application;
    const uint8_t *payload;
    size_t size;
} stp_request;

/* Only `write` is needed. A request whose callback is NULL is answered `unsupported`. */
typedef struct {
    /* Takes a piece of a line for the UART, and must not drop any of it. */
    void (*write)(void *user, const char *text, size_t size);
    stp_answer (*send)(void *user, const stp_request *request);
    stp_answer (*send_code)(void *user, uint8_t code);
    stp_answer (*control)(void *user, stp_control control);
    stp_answer (*set_timer)(void *user, stp_timer timer, uint64_t microseconds);
} stp_callbacks;

#define STP_CONSOLE_WORDS 6
#define STP_CONSOLE_WORD_SIZE 20

/* Its fields are private; it is declared here so that it can be static. */
typedef struct {
    const stp_callbacks *callbacks;
    void *user;
    uint8_t *payload;
    size_t capacity;
    char words[STP_CONSOLE_WORDS][STP_CONSOLE_WORD_SIZE];
    size_t count;  /* of the words begun on this line */
    size_t length; /* of the word under way; 0 between words */
    size_t digits; /* of the payload */
    bool dash;     /* the payload is "-" */
    bool broken;
} stp_console;

/* `payload` is room for the largest payload that the device sends. */
void stp_console_init(stp_console *console, const stp_callbacks *callbacks, void *user, uint8_t *payload,
                      size_t capacity);

/* Takes bytes from the UART, however they are split. Each whole line is carried out and answered. */
void stp_console_feed(stp_console *console, const uint8_t *bytes, size_t size);

/* STP_Message.ind: a packet was handed to the application. */
void stp_console_delivered(stp_console *console, stp_kind kind, bool faulty, uint32_t application,
                           const uint8_t *payload, size_t size);

/* STP_MessageStatus.ind: the packet that was requested with this tag left its buffer. */
void stp_console_status(stp_console *console, uint32_t tag, stp_outcome outcome);

/* A time-code or an interrupt code arrived. */
void stp_console_code(stp_console *console, uint8_t code);

#ifdef __cplusplus
}
#endif

#endif
