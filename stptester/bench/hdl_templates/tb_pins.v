// A test bench for stptester. Put your design in, and add its files to `build` in the bench file.
`timescale 1ns / 1ps
module tb;
  reg clk = 0, rst = 1;
  always #5 clk = ~clk;
  initial #100 rst = 0;

  wire d_to_design, s_to_design, d_from_design, s_from_design;

  // For a console, set CONSOLE_CHARS, connect console_line, console_length and console_count, and print each
  // line for the tester with $display("@console ...").
  spw_pins #(.CONSOLE_CHARS(0)) tester (
    .d_in(d_from_design), .s_in(s_from_design), .d_out(d_to_design), .s_out(s_to_design),
    .console_line(), .console_length(), .console_count());

  // The design must start its link, or start it on hearing a NULL.
  // my_node node (
  //   .clk(clk), .rst(rst),
  //   .d_in(d_to_design), .s_in(s_to_design), .d_out(d_from_design), .s_out(s_from_design));

  reg [8*1000:1] wave;
  initial if ($value$plusargs("wave=%s", wave)) begin
    $dumpfile(wave);
    $dumpvars;
  end
endmodule
