library ieee;
use ieee.std_logic_1164.all;

entity tb is
  generic (defect : boolean := false);
end;

architecture bench of tb is
  signal clk : std_logic := '0';
  signal rx_data, tx_data : std_logic_vector(8 downto 0);
  signal rx_valid, rx_ready, tx_valid, tx_ready : std_logic;
begin
  clk <= not clk after 10 ns;

  tester : entity work.spw_stream port map (
    clk => clk, rst => '0',
    out_data => rx_data, out_valid => rx_valid, out_ready => rx_ready,
    in_data => tx_data, in_valid => tx_valid, in_ready => tx_ready);

  design : entity work.rmap_target
    generic map (stores_unverified => defect)
    port map (clk, rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready);
end;
