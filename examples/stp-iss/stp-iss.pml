/* STP-ISS delivery: senders, a link that may lose or corrupt packets, and one receiver. See README.md. */

#ifndef SENDERS
#define SENDERS 1
#endif
#if SENDERS < 1 || SENDERS > 3
#error SENDERS is 1, 2 or 3
#endif

/* How many sendings fit in a packet's lifetime. */
#ifndef SENDINGS
#define SENDINGS 2
#endif

/* Sender 0 sends two messages, one after the other; each other sender sends one.
   With IDS=1 the second message reuses the first one's id. */
#define MESSAGES 2
#ifndef IDS
#define IDS 2
#endif

/* On a lossy link a timer may run out at any moment, so an ack can come late.
   On a reliable one it runs out only when nothing else can happen. */
#ifdef RELIABLE
#define TIMER_RUNS_OUT timeout
#else
#define TIMER_RUNS_OUT true
#endif

mtype = { plain, guaranteed, ack };
mtype = { waiting, sent, acked, expired };

/* Each direction carries one packet at a time: kind, sender, id, payload (the message's number), faulty. */
#define PACKET { mtype, byte, byte, byte, bool }
chan to_receiver = [1] of PACKET;
chan to_senders = [1] of PACKET;

/* What the claims look at. These follow sender 0's messages; the other senders compete with it. */
mtype status[MESSAGES];
byte deliveries[MESSAGES];   /* unmarked ones */
bool answered[MESSAGES];     /* the receiver has sent an ack */
byte on_link[MESSAGES];      /* times the link has taken it */

inline report(new_status) {
  printf("sender %d: message %d is %e\n", _pid, message, new_status);
  if
  :: _pid == 0 -> status[message] = new_status
  :: else
  fi
}

inline finish(last_status) {
  report(last_status); message++; kind = 0; sendings = 0; due = false
}

/* `kind` is that of the buffered packet, or 0. Sending is one choice among the others, so a sender
   that waits for the link still takes acks and runs its timers. */
active [SENDERS] proctype Sender() {
  mtype kind;
  byte message, sendings, id;
  bool due, faulty;
end:
  do
  :: atomic {
       kind == 0 && message < (_pid == 0 -> MESSAGES : 1) ->
       if
       :: kind = plain
       :: kind = guaranteed; report(waiting)
       fi;
       due = true
     }
  :: atomic {
       due && nfull(to_receiver) ->
       to_receiver!kind, _pid, message % IDS, message, false;
       if
       :: _pid == 0 -> on_link[message]++
       :: else
       fi;
       if
       :: kind == plain -> finish(sent)
       :: else -> sendings++; due = false
       fi
     }
  :: atomic {
       to_senders?ack, eval(_pid), id, _, faulty ->
       if
       :: kind == guaranteed && !faulty && id == message % IDS -> finish(acked)
       :: else
       fi;
       id = 0; faulty = false
     }
  :: atomic { kind == guaranteed && !due && sendings < SENDINGS && TIMER_RUNS_OUT -> due = true }
  :: atomic { kind == guaranteed && TIMER_RUNS_OUT -> finish(expired) }
  od
}

#ifndef RELIABLE
inline harm(direction) {
  direction?kind, sender, id, payload, _;
  if
  :: printf("link: loses sender %d's %e packet\n", sender, kind)
  :: printf("link: corrupts sender %d's %e packet\n", sender, kind); direction!kind, sender, id, payload, true
  fi;
  kind = 0; sender = 0; id = 0; payload = 0
}

/* The link may harm any packet that is under way and still correct. */
active proctype Link() {
  mtype kind;
  byte sender, id, payload;
end:
  do
  :: atomic { to_receiver?[_, _, _, _, false] -> harm(to_receiver) }
  :: atomic { to_senders?[_, _, _, _, false] -> harm(to_senders) }
  od
}
#endif

inline deliver() {
  printf("receiver: delivers sender %d's message %d\n", sender, payload);
  if
  :: sender == 0 -> deliveries[payload]++
  :: else
  fi
}

inline acknowledge() {
#ifdef NO_ACK
  skip
#else
  answered[payload] = answered[payload] || sender == 0;
  to_senders!ack, sender, id, 0, false
#endif
}

active proctype Receiver() {
  mtype kind;
  byte sender, id, payload;
  bool faulty;
end:
  do
  :: atomic {
       to_receiver?kind, sender, id, payload, faulty ->
       assert(kind != ack);
       if
       :: !faulty && kind == guaranteed -> deliver(); acknowledge()
       :: !faulty && kind == plain -> deliver()
       :: faulty && kind == guaranteed -> printf("receiver: discards a faulty packet\n")
       :: faulty && kind == plain -> printf("receiver: delivers a message marked faulty\n")
       fi;
       kind = 0; sender = 0; id = 0; payload = 0; faulty = false
     }
  od
}

#define BOTH(property) (property(0) && property(1))
#define ENDS(m) ((status[m] == waiting) -> (<> (status[m] == acked || status[m] == expired)))
#define ACKED_MEANS_DELIVERED(m) (status[m] != acked || deliveries[m] > 0)
#define PLAIN_ONCE_UNANSWERED(m) (status[m] != sent || (on_link[m] == 1 && deliveries[m] <= 1 && !answered[m]))
#define GETS_ACKED(m) ((status[m] == waiting) -> (<> (status[m] == acked)))
#define AT_MOST_ONCE(m) (deliveries[m] <= 1)

ltl acked_or_expired { [] BOTH(ENDS) }
ltl acked_means_delivered { [] BOTH(ACKED_MEANS_DELIVERED) }
ltl plain_once_unanswered { [] BOTH(PLAIN_ONCE_UNANSWERED) }

/* True on a reliable link. -D WISHES shows why the protocol cannot promise them on a lossy one. */
#if defined(RELIABLE) || defined(WISHES)
ltl gets_acked { [] BOTH(GETS_ACKED) }
ltl delivered_at_most_once { [] BOTH(AT_MOST_ONCE) }
#endif
