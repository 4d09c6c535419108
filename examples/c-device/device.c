/* The addresses, the timers and the provisional layout are the bench file's defaults. */
#include "device.h"

#include <string.h>

#include "stp_console.h"

enum { ADDRESS = 0x40, PROTOCOL_ID = 0xFC, ACK_KIND = 3, ACK_REQUEST = 0x10, BUFFER_PACKETS = 8 };
enum { DESTINATION, PROTOCOL, SOURCE, FLAGS, APPLICATION, ID, SHORT_HEADER = 7, LENGTH = 9, LONG_HEADER = 11 };
enum { CRC_SIZE = 2, COMMAND_SIZE = 2, LARGEST = 2048, ACK_SIZE = SHORT_HEADER + CRC_SIZE, HELD_ACKS = 256 };
enum { SLOTS = 3 * BUFFER_PACKETS, LAST_TIME_CODE = 63 };

typedef enum { FREE, QUEUED, AWAITING_ACK, RESEND_DUE } slot_state;
typedef struct {
    slot_state state;
    uint32_t tag;
    uint64_t turn, expires, resend_at;
    size_t size;
    uint8_t packet[LONG_HEADER + LARGEST + CRC_SIZE];
} slot;

static const uint64_t DEFAULT_TIMERS[] = {40000, 140000, 220000, 300000};
/* By kind, for a first sending and for a resend. The lowest goes first, after any ack. */
static const int PRIORITIES[3][2] = {{1, 2}, {3, 4}, {6, 5}};

static stp_console console;
static uint8_t console_payload[LARGEST];
static slot slots[SLOTS]; /* BUFFER_PACKETS for each kind in turn */
static uint8_t acks[HELD_ACKS][ACK_SIZE], time_code;
static size_t waiting_acks;
static uint64_t timers[4], turns, line_time;
static uint16_t last_id;
static bool held;

/* Packets */

static uint16_t crc(const uint8_t *bytes, size_t size) {
    uint16_t value = 0xFFFF;
    for (size_t at = 0; at < size; at++) {
        value ^= (uint16_t)(bytes[at] << 8);
        for (int bit = 0; bit < 8; bit++) value = (uint16_t)(value << 1 ^ (value & 0x8000 ? 0x1021 : 0));
    }
    return value;
}

static uint16_t get16(const uint8_t *at) { return (uint16_t)(at[0] << 8 | at[1]); }

static void set16(uint8_t *at, size_t value) {
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static void set_header(uint8_t *packet, uint32_t destination, int flags, uint32_t application, uint16_t id) {
    packet[DESTINATION] = (uint8_t)destination;
    packet[PROTOCOL] = PROTOCOL_ID;
    packet[SOURCE] = ADDRESS;
    packet[FLAGS] = (uint8_t)flags;
    packet[APPLICATION] = (uint8_t)application;
    set16(packet + ID, id);
}

static size_t header_size(int kind) { return kind == STP_URGENT || kind == STP_GENERAL ? LONG_HEADER : SHORT_HEADER; }

static bool size_is_allowed(int kind, size_t size) {
    return kind == ACK_KIND ? size == 0 : kind == STP_COMMAND ? size == COMMAND_SIZE : size >= 1 && size <= LARGEST;
}

/* Sending */

static void release_slot(slot *each, stp_outcome outcome) {
    each->state = FREE;
    stp_console_status(&console, each->tag, outcome);
}

static uint16_t free_id(void) {
    for (;;) {
        bool taken = false;
        last_id++;
        for (slot *each = slots; each < slots + SLOTS; each++)
            taken |= each->state != FREE && get16(each->packet + ID) == last_id;
        if (!taken) return last_id;
    }
}

static int priority(const slot *each) { return PRIORITIES[(each - slots) / BUFFER_PACKETS][each->state == RESEND_DUE]; }

static slot *next_to_send(void) {
    slot *best = NULL;
    for (slot *each = slots; each < slots + SLOTS; each++) {
        if (each->state != QUEUED && each->state != RESEND_DUE) continue;
        if (!best || priority(each) < priority(best) || (priority(each) == priority(best) && each->turn < best->turn))
            best = each;
    }
    return best;
}

static uint64_t deadline(const slot *each) {
    if (each->state == FREE) return DEVICE_NEVER;
    return each->state == AWAITING_ACK && each->resend_at < each->expires ? each->resend_at : each->expires;
}

static slot *next_to_time_out(void) {
    slot *first = slots;
    for (slot *each = slots; each < slots + SLOTS; each++)
        if (deadline(each) < deadline(first)) first = each;
    return first;
}

uint64_t device_work(uint64_t now) {
    slot *each;
    while (deadline(each = next_to_time_out()) <= now) {
        if (each->expires <= now) {
            release_slot(each, STP_EXPIRED);
        } else {
            each->state = RESEND_DUE;
            each->turn = ++turns;
        }
    }
    if (!held) {
        for (size_t at = 0; at < waiting_acks; at++) board_packet(acks[at], ACK_SIZE);
        waiting_acks = 0;
    }
    while (!held && (each = next_to_send())) {
        board_packet(each->packet, each->size);
        each->state = AWAITING_ACK;
        each->resend_at = now + timers[STP_RESEND];
        if (!(each->packet[FLAGS] & ACK_REQUEST)) release_slot(each, STP_SENT);
    }
    return deadline(next_to_time_out());
}

/* Receiving */

static void take_ack(const uint8_t *ack) {
    for (slot *each = slots; each < slots + SLOTS; each++) {
        bool was_sent = each->state == AWAITING_ACK || each->state == RESEND_DUE;
        bool same = ack[SOURCE] == each->packet[DESTINATION] && ack[APPLICATION] == each->packet[APPLICATION];
        if (was_sent && same && get16(ack + ID) == get16(each->packet + ID)) release_slot(each, STP_ACKED);
    }
}

static void acknowledge(const uint8_t *packet) {
    if (waiting_acks < HELD_ACKS) {
        uint8_t *ack = acks[waiting_acks++];
        set_header(ack, packet[SOURCE], ACK_KIND << 5, packet[APPLICATION], get16(packet + ID));
        set16(ack + SHORT_HEADER, crc(ack, SHORT_HEADER));
    }
}

void device_packet(const uint8_t *packet, size_t size, bool eep, uint64_t now) {
    if (size < SHORT_HEADER || packet[DESTINATION] != ADDRESS || packet[PROTOCOL] != PROTOCOL_ID) return;
    int kind = packet[FLAGS] >> 5;
    size_t header = header_size(kind);
    if (kind > ACK_KIND || size < header) return;
    size_t payload = size < header + CRC_SIZE ? 0 : size - header - CRC_SIZE;
    bool whole = size >= header + CRC_SIZE && size_is_allowed(kind, payload) && !eep && !crc(packet, size);
    bool correct = whole && (header == SHORT_HEADER || get16(packet + LENGTH) == payload);
    bool guaranteed = packet[FLAGS] & ACK_REQUEST;
    if (kind == ACK_KIND) {
        if (correct) take_ack(packet);
        return;
    }
    if (correct && guaranteed) acknowledge(packet);
    device_work(now);
    if (correct || (!guaranteed && kind != STP_COMMAND))
        stp_console_delivered(&console, (stp_kind)kind, !correct, packet[APPLICATION], packet + header, payload);
}

void device_code(uint8_t code) {
    bool in_sequence = code == ((time_code + 1) & LAST_TIME_CODE);
    if (code <= LAST_TIME_CODE) time_code = code;
    if (in_sequence || code > LAST_TIME_CODE) stp_console_code(&console, code);
}

/* The console's callbacks */

static void on_write(void *user, const char *text, size_t size) {
    (void)user;
    board_uart(text, size);
}

static stp_answer on_send(void *user, const stp_request *request) {
    slot *each = slots + request->kind * BUFFER_PACKETS, *end = each + BUFFER_PACKETS;
    size_t header = header_size(request->kind);
    (void)user;
    if (!size_is_allowed(request->kind, request->size)) return STP_ERROR;
    while (each->state != FREE)
        if (++each == end) return STP_FULL;
    int flags = (int)request->kind << 5 | (request->guaranteed ? ACK_REQUEST : 0);
    memset(each->packet, 0, header);
    set_header(each->packet, request->destination, flags, request->application, free_id());
    if (header == LONG_HEADER) set16(each->packet + LENGTH, request->size);
    memcpy(each->packet + header, request->payload, request->size);
    each->size = header + request->size + CRC_SIZE;
    set16(each->packet + each->size - CRC_SIZE, crc(each->packet, each->size - CRC_SIZE));
    each->state = QUEUED;
    each->tag = request->tag;
    each->turn = ++turns;
    each->expires = line_time + timers[STP_LIFETIME_COMMAND + request->kind];
    device_work(line_time);
    return STP_OK;
}

static stp_answer on_send_code(void *user, uint8_t code) {
    (void)user;
    board_code(code);
    return STP_OK;
}

static stp_answer on_control(void *user, stp_control control) {
    (void)user;
    held = control == STP_HOLD;
    if (control == STP_FLUSH || control == STP_RESET) {
        for (slot *each = slots; each < slots + SLOTS; each++) each->state = FREE;
        waiting_acks = 0;
    }
    if (control == STP_RESET) memcpy(timers, DEFAULT_TIMERS, sizeof timers);
    device_work(line_time);
    return STP_OK;
}

static stp_answer on_set_timer(void *user, stp_timer timer, uint64_t microseconds) {
    (void)user;
    timers[timer] = microseconds;
    return STP_OK;
}

void device_uart(const uint8_t *bytes, size_t size, uint64_t now) {
    line_time = now;
    stp_console_feed(&console, bytes, size);
}

void device_start(void) {
    static const stp_callbacks callbacks = {on_write, on_send, on_send_code, on_control, on_set_timer};
    stp_console_init(&console, &callbacks, NULL, console_payload, sizeof console_payload);
    memcpy(timers, DEFAULT_TIMERS, sizeof timers);
}
