/* A stand-in for the STAR-System library: one Brick, whose link 1 leads to an SSDTP server or to link 2.
 * It is as unforgiving as the vendor's documents allow, and counts every misuse. Single-threaded: traffic
 * moves only inside calls. Its settings and counts are in the file `board` beside it (star_stand_in.py). */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef uint8_t U8;
typedef uint32_t U32;

static struct {
    int leaks, double_frees, misuses;
    int model, bricks, host, port, unplugged, cut, stuck, parity_error, incoming_mbit_s, rate_mbit_s, distribution;
    int hold_ms, master, misrouted, counter, channel_0_opens, external_codes, old_fpga;
} *board;

enum { ROUTER_MK2S = 7, MK2 = 9, ANALYSER = 10, PCIE = 11, PCIE_MK2 = 38, FIRST_ID = 0x10001, FAILURE = -256 };
enum { NOT_STARTED, STARTED, COMPLETE, CANCELLED, ERROR };
enum { PACKET, TIME_CODE, EVENT };
enum { EOP = 1, EEP };
enum { RUNNING = 1, DISCONNECT = 2, PARITY = 4 };

__attribute__((constructor)) static void map_board(void) {
    Dl_info library;
    char path[4096];
    dladdr(map_board, &library);
    snprintf(path, sizeof path, "%s", library.dli_fname);
    int file = open(strcat(dirname(path), "/board"), O_RDWR);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static int misuse(const char *what) {
    fprintf(stderr, "STAR stand-in: %s\n", what);
    board->misuses++;
    return 0;
}

/* Memory that the caller must give back, each kind by its own function. */

enum kind { LIST, STRING, DATA, ITEM, OPERATION };
static struct { void *address; enum kind kind; } lent[1024];
static int lent_count;

static void *lend(enum kind kind, size_t size) {
    if (lent_count == sizeof lent / sizeof *lent) abort();
    board->leaks++;
    lent[lent_count].kind = kind;
    return lent[lent_count++].address = calloc(1, size);
}

static int find(void *address, enum kind kind) {
    for (int i = 0; i < lent_count; i++)
        if (lent[i].address == address && lent[i].kind == kind) return i;
    return -1;
}

static int take_back(void *address, enum kind kind) {
    int i = find(address, kind);
    if (i < 0) return board->double_frees++, 0;
    lent[i] = lent[--lent_count];
    board->leaks--;
    free(address);
    return 1;
}

/* Stream items, operations and channels. */

typedef struct body { struct body *next; int type, end, value, flags; unsigned length; U8 data[]; } body;
typedef struct { int type; body *body; void *internal[2]; int users; } item;
typedef struct operation { struct operation *next; int transmits, mask, status, channel; item *item; } operation;

static struct { int open, queued; body *first, *last; operation *receive, *transmits; } channels[3];
static struct { int started, running, interface, identify, events, errors; } links[3];
static int interface_mode, identify_source = 1, wire = -1, wire_broke;
/* Each port's routing register, as changed since power-on, and the host ports' interface mode. */
static int routes[16], host_interface[3];
static double configured_ms = -1e9;

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int one_channel(void) { return board->model == MK2 || board->model == ROUTER_MK2S; }
static int is_pcie(void) { return board->model == PCIE || board->model == PCIE_MK2; }
static int link_count(void) { return board->model == ROUTER_MK2S ? 8 : is_pcie() ? 3 : 2; }
static int host_port(int channel) { return link_count() + 1 + channel; }
static int channel_of(int link) { return one_channel() ? 1 : link; }

/* `misrouted` is a Brick that another program left sending everything to link 2. */
static int route(int port) {
    if (routes[port]) return routes[port];
    if (port == 0) return host_port(0);
    if (board->misrouted) return 2;
    return port <= link_count() ? host_port(channel_of(port)) : port - host_port(0);
}

static body *new_body(int type, const U8 *data, unsigned length, int lead) {
    body *made = calloc(1, sizeof *made + length + 1);
    made->type = type;
    made->data[0] = lead;
    made->length = length + (lead > 0);
    if (length) memcpy(made->data + (lead > 0), data, length);
    return made;
}

static item *new_item(body *contents) {
    item *made = lend(ITEM, sizeof *made);
    made->type = contents->type;
    made->body = contents;
    return made;
}

void STAR_destroyStreamItem(item *gone) {
    if (find(gone, ITEM) >= 0) {
        if (gone->users) return (void)misuse("an item was destroyed before its operation");
        memset(gone->body, 0xDD, sizeof *gone->body + gone->body->length);
        free(gone->body);
    }
    take_back(gone, ITEM);
}

static void arrive(int number, body *arrival) {
    typeof(*channels) *channel = &channels[number];
    if (!channel->open || (!channel->queued && !channel->receive)) return free(arrival);
    *(channel->first ? &channel->last->next : &channel->first) = arrival;
    channel->last = arrival;
}

static body *dequeue(int number) {
    body *first = channels[number].first;
    if (first) channels[number].first = first->next;
    return first;
}

/* The SpaceWire side. */

static void packet_in(int link, const U8 *data, unsigned length, int end) {
    if (!links[link].running || !interface_mode || !links[link].interface) return;
    if (route(link) != host_port(channel_of(link))) return;
    int identified = identify_source && (links[link].identify || !one_channel());
    body *packet = new_body(PACKET, data, length, identified ? link : 0);
    packet->end = end;
    arrive(channel_of(link), packet);
}

static int count_code(int value) {
    int in_sequence = value == (board->counter + 1) % 64;
    board->counter = value;
    return in_sequence;
}

static void code_in(int link, int value) {
    if (!links[link].running || value >= 64 || !count_code(value)) return;
    if (!(board->distribution & 1 << host_port(0))) return;
    body *code = new_body(TIME_CODE, NULL, 0, 0);
    code->value = value;
    arrive(0, code);
}

static void frame_out(int flag, const U8 *data, unsigned length) {
    U8 header[12] = {flag, [8] = length >> 24, length >> 16, length >> 8, length};
    if (send(wire, header, 12, MSG_NOSIGNAL | (length ? MSG_MORE : 0)) < 0) wire_broke = 1;
    for (ssize_t sent; length && !wire_broke; data += sent, length -= sent)
        if ((sent = send(wire, data, length, MSG_NOSIGNAL)) < 0) wire_broke = 1;
}

static int read_wire(U8 *into, unsigned length) {
    for (ssize_t got; length && !wire_broke; into += got, length -= got)
        if ((got = recv(wire, into, length, 0)) <= 0) wire_broke = 1;
    return !wire_broke;
}

static int wire_ready(int timeout_ms) {
    return poll(&(struct pollfd){wire_broke ? -1 : wire, POLLIN, 0}, 1, timeout_ms) > 0;
}

static void frame_in(void) {
    U8 header[12];
    if (!read_wire(header, 12)) return;
    unsigned length = header[8] << 24 | header[9] << 16 | header[10] << 8 | header[11];
    U8 *data = malloc(length + 1);
    if (read_wire(data, length)) {
        if (header[0] == 0x31) code_in(1, data[0]);
        else packet_in(1, data, length, header[0] ? EEP : EOP);
    }
    free(data);
}

static void set_running(int link, int running, int error) {
    if (links[link].running == running) return;
    links[link].running = running;
    links[link].errors |= error;
    if (!links[link].events) return;
    body *event = new_body(EVENT, NULL, 0, 0);
    event->value = link;
    event->flags = running ? RUNNING : error;
    arrive(is_pcie() ? link : 0, event);
}

static void drop_link(int link, int error) {
    set_running(link, 0, error);
    if (!board->port) set_running(3 - link, 0, DISCONNECT);
}

/* Every link has autostart, so a cable runs if either end is started, and a far end starts link 1 again. */
static void start_links(void) {
    if (board->cut) return drop_link(1, DISCONNECT);
    if (board->port) set_running(1, wire >= 0, 0);
    else for (int link = 1; link <= 2; link++) set_running(link, links[1].started || links[2].started, 0);
}

static int transmit(int channel, body *out) {
    if (out->type == TIME_CODE) {
        if (channel != 0) return !misuse("a time-code was sent on a data channel");
        if (!count_code(board->external_codes ? out->value : (board->counter + 1) % 64)) return 1;
        if (board->port && links[1].running && board->distribution & 2) frame_out(0x30, (U8[]){board->counter, 0}, 2);
        return 1;
    }
    int addressed = !host_interface[channel], link = addressed ? out->data[0] : route(host_port(channel));
    if (link < 1 || link > 2 || !interface_mode || !links[link].interface) return !misuse("a packet went astray");
    if (!links[link].running || board->stuck) return 0;
    if (board->port) frame_out(out->end == EEP, out->data + addressed, out->length - addressed);
    else packet_in(3 - link, out->data + addressed, out->length - addressed, out->end);
    return 1;
}

static void complete_receive(int number) {
    static const int mask_of[] = {[PACKET] = 0x01, [TIME_CODE] = 0x04, [EVENT] = 0x20};
    operation *receive = channels[number].receive;
    for (body *next; receive && (next = dequeue(number)); free(next)) {
        if (!(receive->mask & mask_of[next->type])) continue;
        (receive->item = new_item(next))->users = 1;
        receive->status = COMPLETE;
        channels[number].receive = NULL;
        return;
    }
}

static void move_traffic(void) {
    if (board->parity_error) board->parity_error = 0, drop_link(1, PARITY);
    start_links();
    if (board->master && board->port && links[1].running) frame_out(0x30, (U8[]){0, 0}, 2);
    for (int number = 0; number < 3; number++)
        for (operation *first; (first = channels[number].transmits) && transmit(number, first->item->body);) {
            first->status = COMPLETE;
            channels[number].transmits = first->next;
        }
    for (int frames = 0; frames < 16 && wire_ready(0); frames++) frame_in();
    for (int number = 0; number < 3; number++) complete_receive(number);
}

/* The data API. The first device is not a Brick, and only the first Brick works. */

U32 *STAR_getDeviceList(U32 *count) {
    *count = board->bricks && !board->unplugged ? board->bricks + 1 : 0;
    U32 *list = *count ? lend(LIST, *count * sizeof *list) : NULL;
    for (U32 i = 0; i < *count; i++) list[i] = FIRST_ID - 1 + i;
    return list;
}

char *STAR_getDeviceSerialNumber(U32 device) {
    char *serial = lend(STRING, 16);
    snprintf(serial, 16, "Sn%04u   ", device & 0xFFFF);
    return serial;
}

void STAR_destroyDeviceList(U32 *list) { take_back(list, LIST); }
void STAR_destroyString(char *string) { take_back(string, STRING); }
void STAR_destroyPacketData(U8 *data) { take_back(data, DATA); }
U32 STAR_getDeviceType(U32 device) { return device < FIRST_ID ? ANALYSER : board->model; }

static int connect_wire(void) {
    struct sockaddr_in server = {AF_INET, htons(board->port), {htonl(board->host)}, {0}};
    wire = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(wire, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    wire_broke = 0;
    if (connect(wire, (struct sockaddr *)&server, sizeof server) == 0) return 1;
    close(wire);
    wire = -1;
    return 0;
}

U32 STAR_openChannelToLocalDevice(U32 device, int direction, U8 number, int queued) {
    if (device != FIRST_ID || board->unplugged || direction != 3) return 0;
    if (number > (one_channel() ? 1 : 2) || channels[number].open) return 0;
    if (number == 0 && now_ms() - configured_ms < board->hold_ms) return 0;
    board->channel_0_opens += number == 0;
    if (number == 1 && board->port && !connect_wire()) return 0;
    channels[number].open = 1;
    channels[number].queued = queued;
    board->leaks++;
    return 100 + number;
}

int STAR_closeChannel(U32 id) {
    U32 number = id - 100;
    if (number > 2 || !channels[number].open) return board->double_frees++, 0;
    for (body *next; (next = dequeue(number));) free(next);
    for (operation *each = channels[number].transmits; each; each = each->next) each->status = CANCELLED;
    if (channels[number].receive) channels[number].receive->status = CANCELLED;
    memset(&channels[number], 0, sizeof *channels);
    if (number == 1 && wire >= 0) close(wire), wire = -1, wire_broke = 0;
    board->leaks--;
    return 1;
}

item *STAR_createPacket(void *address, U8 *data, unsigned length, int end) {
    if (address || (end != EOP && end != EEP)) misuse("a packet with an address, or with no end");
    item *made = new_item(new_body(PACKET, data, length, 0));
    made->body->end = end;
    return made;
}

item *STAR_createTimeCode(U8 value) {
    item *made = new_item(new_body(TIME_CODE, NULL, 0, 0));
    made->body->value = value;
    return made;
}

U8 *STAR_getPacketData(body *packet, unsigned *length) {
    *length = packet->length;
    return *length ? memcpy(lend(DATA, *length), packet->data, *length) : NULL;
}

int STAR_getPacketEOP(body *packet) { return packet->end; }
U8 STAR_getTimeCodeValue(body *code) { return code->value; }
U8 STAR_getLinkStateEventPort(body *event) { return event->value; }
int STAR_isLinkStateEventLinkRunning(body *event) { return !!(event->flags & RUNNING); }
int STAR_isLinkStateEventDisconnectError(body *event) { return !!(event->flags & DISCONNECT); }
int STAR_isLinkStateEventParityError(body *event) { return !!(event->flags & PARITY); }
int STAR_isLinkStateEventEscapeError(body *event) { return 0; }
int STAR_isLinkStateEventReceiveCreditError(body *event) { return 0; }
int STAR_isLinkStateEventTransmitCreditError(body *event) { return 0; }

operation *STAR_createTxOperation(item **items, unsigned count) {
    if (count != 1 || find(items[0], ITEM) < 0) return misuse("a transmit needs one item"), NULL;
    operation *made = lend(OPERATION, sizeof *made);
    made->transmits = 1;
    (made->item = items[0])->users++;
    return made;
}

operation *STAR_createRxOperation(int count, int mask) {
    if (count != 1) return misuse("a receive for several items holds back the first"), NULL;
    operation *made = lend(OPERATION, sizeof *made);
    made->mask = mask;
    return made;
}

static void let_go_of_item(operation *holder) {
    if (!holder->item) return;
    holder->item->users--;
    if (!holder->transmits) STAR_destroyStreamItem(holder->item);
    holder->item = NULL;
}

static int is_live(operation *given) { return find(given, OPERATION) >= 0 || misuse("no such operation"); }

int STAR_submitTransferOperation(U32 id, operation *given) {
    U32 number = id - 100;
    if (!is_live(given) || board->unplugged) return 0;
    if (number > 2 || !channels[number].open) return misuse("the channel is closed");
    if (given->status == STARTED) return misuse("a pending operation was submitted again");
    given->status = STARTED;
    given->channel = number;
    if (given->transmits) {
        operation **last = &channels[number].transmits;
        while (*last) last = &(*last)->next;
        *last = given;
    } else {
        let_go_of_item(given);
        channels[number].receive = given;
    }
    move_traffic();
    return 1;
}

int STAR_getTransferOperationStatus(operation *given) {
    if (!is_live(given)) return ERROR;
    move_traffic();
    return given->status == STARTED && (board->unplugged || wire_broke) ? ERROR : given->status;
}

int STAR_waitOnTransferOperationCompletion(operation *given, int timeout_ms) {
    if (timeout_ms < 0) misuse("a wait for ever");
    for (; timeout_ms > 0 && STAR_getTransferOperationStatus(given) == STARTED; timeout_ms--) wire_ready(1);
    return STAR_getTransferOperationStatus(given);
}

int STAR_disposeTransferOperation(operation *given) {
    if (find(given, OPERATION) >= 0) {
        if (given->status == STARTED && given->transmits) return misuse("a transmit cannot be cancelled");
        if (given->status == STARTED) channels[given->channel].receive = NULL;
        let_go_of_item(given);
    }
    return take_back(given, OPERATION);
}

item *STAR_getTransferItem(operation *given, unsigned index) {
    return is_live(given) && index == 0 ? given->item : NULL;
}

/* The configuration API, whose service needs channel 0 for itself, and keeps it for `hold_ms` after each call. */

static int refused(U32 device, int link) {
    if (channels[0].open) return !misuse("configuration while channel 0 is open");
    configured_ms = now_ms();
    return device != FIRST_ID || link < 1 || link > 2 || board->unplugged;
}

static int *interface_of(int port) { return port > link_count() ? &host_interface[port - host_port(0)] : &links[port].interface; }

#define CONFIGURE(link, action) { if (refused(device, link)) return FAILURE; action; return 0; }

int CFG_getInterfaceModeEnabled(U32 device, int *enabled) CONFIGURE(1, *enabled = interface_mode)
int CFG_enableInterfaceMode(U32 device) CONFIGURE(1, interface_mode = 1)
int CFG_enableInterfaceModeOnPort(U32 device, U8 port) CONFIGURE(1, *interface_of(port) = 1)
int CFG_disableInterfaceModeOnPort(U32 device, U8 port) CONFIGURE(1, *interface_of(port) = 0)
int CFG_getPortRoutingAddress(U32 device, U8 port, U8 *to) CONFIGURE(1, *to = route(port))
int CFG_setPortRoutingAddress(U32 device, U8 port, U8 to) CONFIGURE(1, if (!port) misuse("port 0 was rerouted"); routes[port] = to)
int CFG_disableTimeCodeMaster(U32 device) CONFIGURE(1, board->master = 0)
int CFG_getTimeCodeValue(U32 device, U8 *value) CONFIGURE(1, *value = board->counter)
int CFG_getTransmitSignallingRate(U32 device, U8 link, U32 *mbit_s) CONFIGURE(link, *mbit_s = board->rate_mbit_s)
int CFG_enableIdentifySource(U32 device) CONFIGURE(1, identify_source = 1)
int CFG_disableIdentifySource(U32 device) CONFIGURE(1, identify_source = 0)
int CFG_enableIdentifySourceOnPort(U32 device, U8 link) CONFIGURE(link, links[link].identify = 1)
int CFG_enableStateChangeEventsOnPort(U32 device, U8 link) CONFIGURE(link, if (board->old_fpga) return -258; links[link].events = 1)
int CFG_disableStateChangeEventsOnPort(U32 device, U8 link) CONFIGURE(link, if (board->old_fpga) return -258; links[link].events = 0)
int CFG_enableExternalTimeCodeSelection(U32 device) CONFIGURE(1, board->external_codes = 1)
int CFG_disableExternalTimeCodeSelection(U32 device) CONFIGURE(1, board->external_codes = 0)
int CFG_getExternalTimeCodeSelectionEnabled(U32 device, int *enabled) CONFIGURE(1, *enabled = board->external_codes)
int CFG_getTimeCodeDistributionPorts(U32 device, U32 *mask) CONFIGURE(1, *mask = board->distribution)
int CFG_setTimeCodeDistributionPorts(U32 device, U32 mask) CONFIGURE(1, if (!mask) return FAILURE; board->distribution = mask)
int CFG_clearPortErrors(U32 device, U8 link) CONFIGURE(link, links[link].errors = 0)
int CFG_startLink(U32 device, U8 link) CONFIGURE(link, links[link].started = 1; start_links())
int CFG_stopLink(U32 device, U8 link) CONFIGURE(link, links[link].started = 0; drop_link(link, DISCONNECT); start_links())
int CFG_getMeasuredLinkSpeed(U32 device, U8 link, uint16_t *speed) CONFIGURE(link, *speed = links[link].running * board->incoming_mbit_s * 10)
int CFG_getPortStatusControl(U32 device, U8 link, U32 *value) CONFIGURE(link, start_links(); *value = links[link].running | links[link].errors)

int CFG_setTransmitSignallingRate(U32 device, U8 link, U32 mbit_s) {
    if (board->model == MK2 && mbit_s > 200) return -313;
    CONFIGURE(link, board->rate_mbit_s = mbit_s > 200 ? mbit_s : 200 / ((199 + mbit_s) / mbit_s)) /* A whole divider. */
}

int CFG_getSpaceWireLinkStatus(U32 value, void *status) {
    struct { char tri_state, disable, start, auto_start, running; int state; } answer = {0, 0, 1, 1, value & RUNNING, value & RUNNING ? 5 : 3};
    memcpy(status, &answer, sizeof answer);
    return 0;
}

int CFG_getSpaceWireLinkErrors(U32 value, char *errors) {
    memcpy(errors, (char[8]){[3] = !!(value & DISCONNECT), [4] = !!(value & PARITY)}, 8);
    return 0;
}
