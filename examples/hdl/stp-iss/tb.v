`timescale 1ns / 1ps
module tb #(parameter DEFECT = 0);
  reg clk = 0;
  always #20 clk = ~clk;

  wire [8:0] rx_data, tx_data;
  wire [15:0] body_index, size;
  wire [7:0] application;
  wire [2:0] kind;
  wire rx_valid, rx_ready, tx_valid, tx_ready, body_valid, deliver, faulty;

  spw_stream #(.CONSOLE_CHARS(80)) tester (
    .clk(clk), .rst(1'b0),
    .out_data(rx_data), .out_valid(rx_valid), .out_ready(rx_ready),
    .in_data(tx_data), .in_valid(tx_valid), .in_ready(tx_ready),
    .console_line(), .console_length(), .console_count());

  stp_receiver #(.IGNORES_EEP(DEFECT)) receiver (
    clk, rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready,
    body_valid, body_index, deliver, faulty, size, kind, application);

  // The console tells the tester what the application was given.
  reg [7:0] payload[0:2047];
  integer i;
  always @(posedge clk) begin
    if (body_valid && body_index < 2048) payload[body_index[10:0]] <= rx_data[7:0];
    if (deliver) begin
      $write("@console ind %0s ", kind == 0 ? "command" : kind == 1 ? "urgent" : "general");
      $write("%0s %0d ", faulty ? "faulty" : "ok", application);
      for (i = 0; i < size; i = i + 1) $write("%h", payload[i]);
      $write("\n");
    end
  end

  reg [8*1000:1] wave;
  initial if ($value$plusargs("wave=%s", wave)) begin
    $dumpfile(wave);
    $dumpvars;
  end
endmodule
