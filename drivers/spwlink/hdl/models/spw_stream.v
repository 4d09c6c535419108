// The tester's end of a 9-bit valid/ready stream, in place of a SpaceWire codec. Verilog-2005, for simulation only.
// It runs in lock step with an hdl:// link over standard input and output; spwlink/hdl/model.py has the dialogue.
// A word passes at a rising edge with valid and ready high. With bit 8 set it is EOP (bit 0 clear) or EEP.
`timescale 1ps / 1ps
/* verilator lint_off WIDTH */
module spw_stream #(
  parameter CONSOLE_CHARS = 0  // the longest line from the tester; 0 for no console
) (
  input clk, rst,
  output reg [8:0] out_data = 0,
  output reg out_valid = 0,
  input out_ready,
  input [8:0] in_data,
  input in_valid,
  output reg in_ready = 0,
  output reg [8*CONSOLE_CHARS+7:0] console_line = 0,  // a Verilog string, as $sscanf takes it
  output integer console_length = 0,
  output integer console_count = 0  // goes up with each line
);
  /* verilator no_inline_module */  // Inlined by release 5.006, it would take on its parent's timescale.
  // Standard input and output; Verilator's release 5.006 loses them if they are constants, or private.
  integer commands /* verilator public */ = 32'h8000_0000, answers /* verilator public */ = 32'h8000_0001;
  localparam EOP = 256, QUEUE_LOW = 1024, UNKNOWN_LEVEL = 1025;
  localparam QUEUE_SIZE = 4096, LONGEST_PAUSE = 3;

  reg [8:0] queue[0:QUEUE_SIZE-1];
  reg [10:0] symbols[0:511];
  reg [7:0] letter;
  reg stop = 0;
  integer number, word, i, told = 0, head = 0, queued = 0, pressure = 0, random = 0, out_paused = 0, in_paused = 0;
  time last_edge = 0, pace = 0;

  task tell(input integer symbol);
    begin
      symbols[told] = symbol;
      told = told + 1;
      if (symbol >= EOP || told >= 250) stop = 1;
    end
  endtask

  // Pauses are short, so that deadlines can allow for the worst of them.
  task draw(inout integer paused);
    begin
      random = (random * 75 + 74) % 65537;
      paused = paused < LONGEST_PAUSE && random % 100 < pressure ? paused + 1 : 0;
    end
  endtask

  task take_word;
    if (in_data[8] === 1 && ^in_data[0] !== 1'bx) tell(EOP + in_data[0]);
    else if (^in_data === 1'bx) tell(UNKNOWN_LEVEL);
    else tell(in_data);
  endtask

  always @(posedge clk) if (rst === 0) begin
    if (last_edge > 0) pace = $time - last_edge;
    last_edge = $time;
    if (^{in_ready & in_valid, out_valid & out_ready} === 1'bx) tell(UNKNOWN_LEVEL);
    if (in_ready && in_valid) take_word;
    if (out_valid && out_ready) begin
      head = (head + 1) % QUEUE_SIZE; queued = queued - 1;
      if (queued == QUEUE_SIZE / 4) tell(QUEUE_LOW);
    end
    draw(out_paused); draw(in_paused);
    if (!out_valid || out_ready) begin
      out_valid <= queued > 0 && out_paused == 0;
      if (queued > 0) out_data <= queue[head];
    end
    in_ready <= in_paused == 0;
  end

  // Not every simulator can cancel a delay, so the timer goes in short ones, and a new deadline is soon seen.
  localparam TICK = 100_000;
  reg running = 0;
  time deadline = 0;
  initial forever begin
    wait (running);
    if ($time >= deadline) running = 0;
    else #(deadline - $time < TICK ? deadline - $time : TICK);
  end

  task run_for(input [63:0] ns);
    begin
      deadline = $time + ns * 1000;
      running = 1;
      wait (stop || !running);
      $write("@spw %0d %0d %0d %0d", $time / 1000000, $time / 1000 % 1000, queued, pace);
      for (i = 0; i < told; i = i + 1) $write(" %0d", symbols[i]);
      $write("\n");
      $fflush(answers);
      told = 0;
      stop = 0;
    end
  endtask

  initial begin
    #1;  // A change at time 0 wakes nothing in Verilator 5.006.
    $display("@spw-model 1 stream %0d", CONSOLE_CHARS);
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
        "P": begin pressure = number; i = $fscanf(commands, "%d", random); end
        default: run_for(number);
      endcase
    $finish;
  end
endmodule
/* verilator lint_on WIDTH */
