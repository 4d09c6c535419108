// The tester's end of a SpaceWire link, at the data and strobe pins. Verilog-2005, for simulation only.
// It runs in lock step with an hdl:// link over standard input and output; spwlink/hdl/model.py has the dialogue.
// It does bits, parity, NULLs and credit. The link's state machine is the tester's.
// For the link's own suite it only plays edges, and reports the design's.
`timescale 1ps / 1ps
/* verilator lint_off WIDTH */
module spw_pins #(
  parameter CONSOLE_CHARS = 0  // the longest line from the tester; 0 for no console
) (
  input d_in, s_in,
  output reg d_out = 0,
  output reg s_out = 0,
  output reg [8*CONSOLE_CHARS+7:0] console_line = 0,  // a Verilog string, as $sscanf takes it
  output integer console_length = 0,
  output integer console_count = 0  // goes up with each line
);
  /* verilator no_inline_module */  // Inlined by release 5.006, it would take on its parent's timescale.
  // Standard input and output; Verilator's release 5.006 loses them if they are constants, or private.
  integer commands /* verilator public */ = 32'h8000_0000, answers /* verilator public */ = 32'h8000_0001;
  localparam EOP = 256, EEP = 257, FCT = 258, ESC = 259, CODE = 512, NOTHING = -1;
  localparam QUEUE_LOW = 1024, UNKNOWN_LEVEL = 1025, GOT_NULL = 1026, GOT_FCT = 1027;
  localparam DISCONNECT_ERROR = 1028, PARITY_ERROR = 1029, ESCAPE_ERROR = 1030, CREDIT_ERROR = 1031, FCT_OVERFLOW = 1032;
  localparam ERROR_RESET = 0, STARTED = 2, CONNECTING = 3, RUN = 4;
  localparam QUEUE_SIZE = 4096, SILENCE = 850_000;

  reg [8:0] queue[0:QUEUE_SIZE-1];
  reg [10:0] symbols[0:511];
  reg [7:0] letter, rx_bits = 0;
  reg [9:0] tx_bits = 0;
  reg stop = 0, tx_parity = 0, rx_parity = 0, seen_d = 0, seen_s = 0;
  reg active = 0, synchronised = 0, control = 0, escaped = 0, had_fct = 0, unknown = 0;
  reg fct_under_way = 0, sent_fct = 0, told_fct = 0, plays_edges = 0;
  integer bits_to_error = 0;
  integer number, word, i, told = 0, head = 0, queued = 0, credit = 0, granted = 0, tx_left = 0, rx_count = 0;
  integer state = ERROR_RESET, due_code = NOTHING, after_escape = NOTHING, held = NOTHING;
  time bit_period = 100_000, last_edge = 0, edge_before = 0, pace = 0;

  task tell(input integer symbol);
    begin
      symbols[told] = symbol;
      told = told + 1;
      if (symbol >= EOP || told >= 250) stop = 1;
    end
  endtask

  task load(input [8:0] character);
    reg [7:0] value;
    begin
      value = character < EOP ? character : character == EOP ? 2 : character == EEP ? 1 : character == FCT ? 0 : 3;
      tx_bits = {value, character[8], ~(tx_parity ^ character[8])};
      tx_left = character[8] ? 4 : 10;
      tx_parity = ^value;
    end
  endtask

  // The link may run only once an FCT has gone each way. An FCT that comes too early is told at once.
  task tell_fct;
    if (had_fct && !told_fct && (sent_fct || state < CONNECTING)) begin told_fct = 1; tell(GOT_FCT); end
  endtask

  task load_next;
    if (after_escape != NOTHING) begin
      load(after_escape); after_escape = NOTHING;
    end else if (state == RUN && due_code != NOTHING) begin
      load(ESC); after_escape = due_code; due_code = NOTHING;
    end else if (state >= CONNECTING && granted <= 48) begin
      load(FCT); granted = granted + 8; fct_under_way = 1;
    end else if (state == RUN && queued > 0 && credit > 0) begin
      load(queue[head]); head = (head + 1) % QUEUE_SIZE;
      queued = queued - 1; credit = credit - 1;
      if (queued == QUEUE_SIZE / 4) tell(QUEUE_LOW);
    end else begin
      load(ESC); after_escape = FCT;
    end
  endtask

  initial forever begin
    wait (state >= STARTED);
    tx_parity = 0; load(ESC); after_escape = FCT;
    while (state >= STARTED) begin
      if (tx_left == 0) begin sent_fct = sent_fct || fct_under_way; tell_fct; load_next; end
      if (tx_bits[0] == d_out) s_out = ~s_out; else d_out = ~d_out;
      tx_bits = tx_bits >> 1; tx_left = tx_left - 1;
      #(bit_period);
    end
    // Some codecs miss the next start unless both pins return to 0, one after the other.
    s_out = 0;
    #100_000 d_out = 0;
  end

  // A character counts only once the next parity bit has vouched for it: pins that fall look like an EEP.
  task accept_held;
    if (held == FCT) begin
      credit = credit + 8;
      if (credit > 56) tell(FCT_OVERFLOW); else begin had_fct = 1; tell_fct; end
    end else if (held > EEP) tell(held);
    else if (held != NOTHING && granted == 0) tell(CREDIT_ERROR);
    else if (held != NOTHING) begin
      granted = granted - 1; tell(held);
    end
  endtask

  task hold_character;
    begin
      held = !control ? rx_bits : rx_bits == 0 ? FCT : rx_bits == 1 ? EEP : rx_bits == 2 ? EOP : ESC;
      if (escaped) begin
        if (held == FCT) held = NOTHING; else held = control ? ESCAPE_ERROR : CODE + held;
        escaped = 0;
      end else if (held == ESC) begin
        held = NOTHING; escaped = 1;
      end
    end
  endtask

  task take_bit(input value);
    if (!synchronised) begin
      rx_bits = {rx_bits[5:0], value};
      if (rx_bits == 7'b1110100) begin synchronised = 1; tell(GOT_NULL); end
    end else if (bits_to_error > 0) begin
      // Pins that fall can look like a parity error too, so it counts only if the design goes on sending.
      bits_to_error = bits_to_error - 1;
      if (bits_to_error == 0) tell(PARITY_ERROR);
    end else begin
      rx_parity = rx_parity ^ value; rx_count = rx_count + 1;
      if (rx_count == 2) begin
        if (rx_parity) accept_held; else bits_to_error = 3;
        control = value; held = NOTHING; rx_parity = 0; rx_bits = 0;
      end else if (rx_count > 2) begin
        rx_bits[rx_count - 3] = value;
        if (rx_count == (control ? 4 : 10)) begin hold_character; rx_count = 0; end
      end
    end
  endtask

  initial forever begin
    if (^{d_in, s_in} === 1'bx) begin
      if (!unknown) tell(UNKNOWN_LEVEL);
      unknown = 1;
    end else begin
      unknown = 0;
      if (d_in != seen_d || s_in != seen_s) begin
        seen_d = d_in; seen_s = s_in;
        if (synchronised) pace = ($time - edge_before) / 2;
        edge_before = last_edge; last_edge = $time;
        active = state != ERROR_RESET;
        if (active) take_bit(d_in);
      end
    end
    @(d_in or s_in);
  end

  initial forever begin
    wait (active);
    if ($time < last_edge + SILENCE) #(last_edge + SILENCE - $time);
    else begin active = 0; tell(DISCONNECT_ERROR); end
  end

  task enter(input integer new_state);
    begin
      state = new_state;
      if (state == ERROR_RESET) begin
        queued = 0; credit = 0; granted = 0; due_code = NOTHING; held = NOTHING;
        rx_bits = 0; rx_count = 0; rx_parity = 0;
        active = 0; synchronised = 0; escaped = 0; bits_to_error = 0;
        had_fct = 0; fct_under_way = 0; sent_fct = 0; told_fct = 0;
      end
    end
  endtask

  // Not every simulator can cancel a delay, so the timer goes in short ones, and a new deadline is soon seen.
  localparam TICK = 100_000;
  reg running = 0;
  time deadline = 0;
  initial forever begin
    wait (running);
    if ($time >= deadline) running = 0;
    else #(deadline - $time < TICK ? deadline - $time : TICK);
  end

  task finish_step;
    begin
      $write("@spw %0d %0d %0d %0d", $time / 1000000, $time / 1000 % 1000, queued, pace);
      for (i = 0; i < told; i = i + 1) $write(" %0d", symbols[i]);
      $write("\n");
      $fflush(answers);
      told = 0;
      stop = 0;
    end
  endtask

  task run_for(input [63:0] ns);
    begin
      deadline = $time + ns * 1000;
      running = 1;
      wait (stop || !running);
      finish_step;
    end
  endtask

  task report_level;
    $display("@signal design %0d %0d %0d", $time / 1000000, $time / 1000 % 1000, ^{d_in, s_in} === 1'bx ? 4 : {d_in, s_in});
  endtask

  always @(d_in or s_in) if (plays_edges) report_level;

  task play_edges(input integer count);
    begin
      if (!plays_edges) report_level;
      plays_edges = 1;
      while (count > 0) begin
        i = $fscanf(commands, "%d %d", number, word);
        if (number > 0) #(number);
        {d_out, s_out} = word[1:0];
        count = count - 1;
      end
      finish_step;
    end
  endtask

  initial begin
    #1;  // A change at time 0 wakes nothing in Verilator 5.006.
    $display("@spw-model 2 pins %0d", CONSOLE_CHARS);
    $fflush(answers);
    while ($fscanf(commands, " %c %d", letter, number) == 2)
      case (letter)
        "Q": repeat (number) begin
          i = $fscanf(commands, "%d", word);
          queue[(head + queued) % QUEUE_SIZE] = word[8:0];
          queued = queued + 1;
        end
        "L": begin
          console_line = 0;
          for (console_length = 0; console_length < number; console_length = console_length + 1) begin
            i = $fscanf(commands, "%d", word);
            console_line[8 * (number - 1 - console_length) +: 8] = word[7:0];
          end
          console_count = console_count + 1;
        end
        "C": due_code = number;
        "B": bit_period = number;
        "S": enter(number);
        "E": play_edges(number);
        default: run_for(number);
      endcase
    $finish;
  end
endmodule
/* verilator lint_on WIDTH */
