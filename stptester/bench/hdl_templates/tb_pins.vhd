-- A test bench for stptester. Put your design in, and add its files to `build` in the bench file.
library ieee;
use ieee.std_logic_1164.all;

entity tb is
end;

architecture bench of tb is
  signal clk : std_logic := '0';
  signal rst : std_logic := '1';
  signal d_to_design, s_to_design, d_from_design, s_from_design : std_logic := '0';
begin
  clk <= not clk after 5 ns;
  rst <= '0' after 100 ns;

  -- For a console, set console_chars, connect console_line, console_length and console_count, and print each
  -- line for the tester with writeline(output, ...), starting with "@console ".
  tester : entity work.spw_pins
    generic map (console_chars => 0)
    port map (d_in => d_from_design, s_in => s_from_design, d_out => d_to_design, s_out => s_to_design);

  -- The design must start its link, or start it on hearing a NULL.
  -- design : entity work.my_node port map (
  --   clk => clk, rst => rst,
  --   d_in => d_to_design, s_in => s_to_design, d_out => d_from_design, s_out => s_from_design);
end;
