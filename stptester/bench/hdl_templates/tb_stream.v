// A test bench for stptester. Put your design in, and add its files to `build` in the bench file.
`timescale 1ns / 1ps
module tb;
  reg clk = 0, rst = 1;
  always #5 clk = ~clk;
  initial #100 rst = 0;

  // Bit 8 marks the end of a packet: 0x100 is EOP, and 0x101 EEP.
  wire [8:0] rx_data, tx_data;
  wire rx_valid, rx_ready, tx_valid, tx_ready;

  // For a console, set CONSOLE_CHARS, connect console_line, console_length and console_count, and print each
  // line for the tester with $display("@console ...").
  spw_stream #(.CONSOLE_CHARS(0)) tester (
    .clk(clk), .rst(rst),
    .out_data(rx_data), .out_valid(rx_valid), .out_ready(rx_ready),
    .in_data(tx_data), .in_valid(tx_valid), .in_ready(tx_ready),
    .console_line(), .console_length(), .console_count());

  // my_core core (
  //   .clk(clk), .rst(rst),
  //   .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
  //   .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready));

  reg [8*1000:1] wave;
  initial if ($value$plusargs("wave=%s", wave)) begin
    $dumpfile(wave);
    $dumpvars;
  end
endmodule
