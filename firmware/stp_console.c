/* Lines are taken apart as they come, so a payload's hex is never stored. MIT licence. */
#include "stp_console.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NOT_FOUND (-1)

/* Each is in the order of its enum. */
static const char *const KINDS[] = {"command", "urgent", "general"};
static const char *const ANSWERS[] = {"ok\r\n", "full\r\n", "unsupported\r\n", "error bad request\r\n"};
static const char *const CONTROLS[] = {"hold", "release", "flush", "reset"};
static const char *const TIMERS[] = {"resend", "lifetime_command", "lifetime_urgent", "lifetime_general"};
static const char *const OUTCOMES[] = {" sent\r\n", " acked\r\n", " expired\r\n"};
static const char *const GUARANTEES[] = {"ng", "g"};

/* Output */

static void put(stp_console *console, const char *text) {
    size_t size = 0;
    while (text[size]) size++;
    console->callbacks->write(console->user, text, size);
}

static void put_number(stp_console *console, uint32_t value) {
    char digits[10];
    size_t first = sizeof digits;
    do digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    console->callbacks->write(console->user, digits + first, sizeof digits - first);
}

static void put_hex(stp_console *console, const uint8_t *bytes, size_t size) {
    char piece[32];
    size_t filled = 0;
    for (size_t at = 0; at < size; at++) {
        piece[filled++] = "0123456789abcdef"[bytes[at] >> 4];
        piece[filled++] = "0123456789abcdef"[bytes[at] & 15];
        if (filled == sizeof piece || at + 1 == size) {
            console->callbacks->write(console->user, piece, filled);
            filled = 0;
        }
    }
}

void stp_console_delivered(stp_console *console, stp_kind kind, bool faulty, uint32_t application,
                           const uint8_t *payload, size_t size) {
    put(console, "ind ");
    put(console, KINDS[kind]);
    put(console, faulty ? " faulty " : " ok ");
    put_number(console, application);
    put(console, size ? " " : " -");
    put_hex(console, payload, size);
    put(console, "\r\n");
}

void stp_console_status(stp_console *console, uint32_t tag, stp_outcome outcome) {
    put(console, "status ");
    put_number(console, tag);
    put(console, OUTCOMES[outcome]);
}

void stp_console_code(stp_console *console, uint8_t code) {
    put(console, "code ");
    put_number(console, code);
    put(console, "\r\n");
}

/* Requests */

static bool is(const char *word, const char *name) {
    while (*word && *word == *name) word++, name++;
    return *word == *name;
}

static int find(const char *word, const char *const *names, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (is(word, names[at])) return (int)at;
    return NOT_FOUND;
}

static bool to_number(const char *word, uint32_t *value) {
    for (*value = 0; *word; word++) {
        uint32_t digit = (uint32_t)(*word - '0');
        if (digit > 9 || *value > (UINT32_MAX - digit) / 10) return false;
        *value = *value * 10 + digit;
    }
    return true;
}

static stp_answer obey_send(stp_console *console) {
    int kind = find(console->words[2], KINDS, COUNT(KINDS));
    int guaranteed = find(console->words[3], GUARANTEES, COUNT(GUARANTEES));
    stp_request request = {0, STP_COMMAND, guaranteed == 1, 0, 0, console->payload, console->digits / 2};
    bool numbers = to_number(console->words[1], &request.tag) && to_number(console->words[4], &request.destination) &&
                   to_number(console->words[5], &request.application);
    if (!numbers || kind == NOT_FOUND || guaranteed == NOT_FOUND || console->digits % 2) return STP_ERROR;
    request.kind = (stp_kind)kind;
    return console->callbacks->send ? console->callbacks->send(console->user, &request) : STP_UNSUPPORTED;
}

static stp_answer obey_code(stp_console *console) {
    uint32_t code;
    if (!to_number(console->words[1], &code) || code > UINT8_MAX) return STP_ERROR;
    if (!console->callbacks->send_code) return STP_UNSUPPORTED;
    return console->callbacks->send_code(console->user, (uint8_t)code);
}

static stp_answer obey_set(stp_console *console, uint32_t microseconds_each) {
    int timer = find(console->words[1], TIMERS, COUNT(TIMERS));
    uint32_t value;
    if (timer == NOT_FOUND || !to_number(console->words[2], &value) || !value) return STP_ERROR;
    if (!console->callbacks->set_timer) return STP_UNSUPPORTED;
    return console->callbacks->set_timer(console->user, (stp_timer)timer, (uint64_t)value * microseconds_each);
}

static stp_answer obey(stp_console *console) {
    const char *verb = console->words[0];
    int control = find(verb, CONTROLS, COUNT(CONTROLS));
    if (console->broken) return STP_ERROR;
    if (is(verb, "send")) return console->count == STP_CONSOLE_WORDS + 1 ? obey_send(console) : STP_ERROR;
    if (is(verb, "code")) return console->count == 2 ? obey_code(console) : STP_ERROR;
    if (is(verb, "set")) return console->count == 3 ? obey_set(console, 1000) : STP_ERROR;
    if (is(verb, "set_us")) return console->count == 3 ? obey_set(console, 1) : STP_ERROR;
    /* A later tester may know more requests, and skips what needs them. */
    if (control == NOT_FOUND || !console->callbacks->control) return STP_UNSUPPORTED;
    return console->count == 1 ? console->callbacks->control(console->user, (stp_control)control) : STP_ERROR;
}

/* Input */

static void begin_line(stp_console *console) {
    console->count = console->length = console->digits = 0;
    console->dash = console->broken = false;
}

static int hex_value(uint8_t letter) {
    uint8_t lower = letter | 0x20;
    if (letter >= '0' && letter <= '9') return letter - '0';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : NOT_FOUND;
}

static bool take_payload(stp_console *console, uint8_t letter) {
    size_t at = console->digits / 2;
    int value = hex_value(letter);
    if (console->dash) return false;
    if (letter == '-' && !console->digits) return console->dash = true;
    if (value == NOT_FOUND || at == console->capacity) return false;
    console->payload[at] = (uint8_t)(console->digits++ % 2 ? console->payload[at] | value : value << 4);
    return true;
}

static bool take_letter(stp_console *console, uint8_t letter) {
    char *word;
    if (!console->length++) console->count++;
    if (console->count > STP_CONSOLE_WORDS)
        return console->count == STP_CONSOLE_WORDS + 1 && take_payload(console, letter);
    if (!letter || console->length == STP_CONSOLE_WORD_SIZE) return false;
    word = console->words[console->count - 1];
    word[console->length - 1] = (char)letter;
    word[console->length] = '\0';
    return true;
}

void stp_console_feed(stp_console *console, const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] == '\n') {
            if (console->count) put(console, ANSWERS[obey(console)]);
            begin_line(console);
        } else if (bytes[at] == ' ' || bytes[at] == '\t' || bytes[at] == '\r') {
            console->length = 0;
        } else if (!console->broken) {
            console->broken = !take_letter(console, bytes[at]);
        }
    }
}

void stp_console_init(stp_console *console, const stp_callbacks *callbacks, void *user, uint8_t *payload,
                      size_t capacity) {
    console->callbacks = callbacks;
    console->user = user;
    console->payload = payload;
    console->capacity = capacity;
    console->words[0][0] = '\0';
    begin_line(console);
}
