// The tester on both sides of a SpaceWire codec: at its pins, and as its host. Verilog-2005, for simulation only.
// It needs spw_pins.v, whose console brings it orders as pairs of bytes. Any port of the host side may stay open.
// A word passes at a rising edge with valid and ready high. With bit 8 set it is EOP (bit 0 clear) or EEP.
`timescale 1ps / 1ps
/* verilator lint_off WIDTH */
module spw_link #(
  parameter READ_LATENCY = 0  // cycles from rx_valid and rx_ready to the word on rx_data
) (
  input d_in, s_in,
  output d_out, s_out,
  input clk,
  input [8:0] rx_data,
  input rx_valid,
  output reg rx_ready = 0,
  output reg [8:0] tx_data = 0,
  output reg tx_valid = 0,
  input tx_ready,
  output reg tick_in = 0,
  output reg [7:0] time_in = 0,
  input tick_out,
  input [7:0] time_out,
  output reg link_start = 1,
  output reg auto_start = 0,
  output reg link_disable = 0
);
  /* verilator no_inline_module */  // Inlined by release 5.006, it would take on its parent's timescale.
  localparam MOST_ORDER_BYTES = 1024, QUEUE_SIZE = 4096, UNKNOWN = 1025;
  localparam PAUSE = 3;  // cycles after each word, in which a FIFO's flags can catch up

  wire [8*MOST_ORDER_BYTES+7:0] orders;
  wire [31:0] order_bytes, order_count;
  spw_pins #(MOST_ORDER_BYTES) pins (d_in, s_in, d_out, s_out, orders, order_bytes, order_count);

  reg [8:0] queue[0:QUEUE_SIZE-1];
  reg [3:0] controls = 4'b0011;  // disable, AutoStart, LinkStart, read
  reg [7:0] kind, value, tick_value = 0;
  reg [1:0] known = 0;  // whether tick_out and rx_valid have been low, and so are driven
  reg ticking = 0;
  integer i, head = 0, tail = 0, ticks_due = 0, ticks_given = 0, rx_pause = 0, tx_pause = 0, driven = -1;

  task tell(input [8*8:1] name, input [8:0] bits);
    $display("@signal %0s %0d %0d %0d", name, $time / 1000000, $time / 1000 % 1000, ^bits === 1'bx ? UNKNOWN : bits);
  endtask

  initial forever begin
    @(order_count) #1;  // The orders may take a moment to follow their count.
    for (i = order_bytes - 2; i >= 0; i = i - 2) begin
      {kind, value} = orders[8*i +: 16];
      if (kind < 2) begin queue[tail] = {kind[0], value}; tail = (tail + 1) % QUEUE_SIZE; end
      else if (kind == 2) begin tick_value = value; ticks_due = ticks_due + 1; end
      else controls = value[3:0];
    end
  end

  always @(posedge clk) begin
    {link_disable, auto_start, link_start} <= controls[3:1];
    known = known | {tick_out === 1'b0, rx_valid === 1'b0};
    if (known != driven) begin driven = known; tell("driven", known); end

    if (rx_ready && rx_valid && known[0]) rx_pause = READ_LATENCY + PAUSE;
    if (rx_pause == PAUSE) tell("received", rx_data[8] ? {8'h80, rx_data[0]} : rx_data);
    rx_ready <= rx_pause == 0 && controls[0];
    if (rx_pause > 0) rx_pause = rx_pause - 1;

    if (tx_valid && tx_ready) begin head = (head + 1) % QUEUE_SIZE; tx_pause = PAUSE; end
    tx_valid <= tx_pause == 0 && head != tail;
    if (head != tail) tx_data <= queue[head];
    if (tx_pause > 0) tx_pause = tx_pause - 1;

    if (tick_out && !ticking && known[1]) tell("ticked", time_out[5:0]);
    ticking = tick_out === 1'b1;
    tick_in <= ticks_given != ticks_due;
    time_in <= tick_value;
    ticks_given = ticks_due;
  end
endmodule
/* verilator lint_on WIDTH */
