// A test bench for stptester's SpaceWire link suite. Put your codec in, and add its files to `build` in the bench file.
// Only the four pins are needed. Name each part of the host side that you wire up in `connected`, in the bench file.
`timescale 1ns / 1ps
module tb;
  reg clk = 0, rst = 1;
  always #10 clk = ~clk;  // 50 MHz. The codec must be told the same, since its timers depend on it.
  initial #200 rst = 0;

  wire d_to_design, s_to_design, d_from_design, s_from_design;

  // "data". A word passes at a rising edge with valid and ready high. EOP is 0x100, and EEP 0x101.
  // For FIFOs:  rx_valid = !empty;  read = rx_valid && rx_ready;  tx_ready = !full;  write = tx_valid && tx_ready;
  wire [8:0] rx_data, tx_data;
  tri1 rx_valid;  // The pull-up tells the tester if nothing drives it.
  wire rx_ready, tx_valid, tx_ready;

  // "ticks". A tick is high for one cycle. The time is in bits 5 to 0; tick_in asks the codec to send time_in.
  wire tick_in;
  tri1 tick_out;
  wire [7:0] time_in, time_out;

  // "link-start", "auto-start" and "disable". Unless they are named, link_start stays high and the others low.
  wire link_start, auto_start, link_disable;

  spw_link #(.READ_LATENCY(0)) tester (  // 1 for a FIFO that shows its word in the cycle after the read
    .d_in(d_from_design), .s_in(s_from_design), .d_out(d_to_design), .s_out(s_to_design),
    .clk(clk),  // the clock of the codec's host side
    .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
    .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready),
    .tick_in(tick_in), .time_in(time_in), .tick_out(tick_out), .time_out(time_out),
    .link_start(link_start), .auto_start(auto_start), .link_disable(link_disable));

  // my_codec codec (
  //   .clk(clk), .rst(rst),
  //   .d_in(d_to_design), .s_in(s_to_design), .d_out(d_from_design), .s_out(s_from_design),
  //   .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
  //   .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready),
  //   .tick_in(tick_in), .time_in(time_in), .tick_out(tick_out), .time_out(time_out),
  //   .link_start(link_start), .auto_start(auto_start), .link_disable(link_disable));

  reg [8*1000:1] wave;
  initial if ($value$plusargs("wave=%s", wave)) begin
    $dumpfile(wave);
    $dumpvars;
  end
endmodule
