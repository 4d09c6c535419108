-- An RMAP target with 256 bytes of memory at address 0, behind a 9-bit stream. It is a behavioural model.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity rmap_target is
  generic (stores_unverified : boolean := false);  -- the defect: a verified write is stored despite a wrong CRC
  port (
    clk      : in  std_logic;
    rx_data  : in  std_logic_vector(8 downto 0);
    rx_valid : in  std_logic;
    rx_ready : out std_logic := '0';
    tx_data  : out std_logic_vector(8 downto 0);
    tx_valid : out std_logic := '0';
    tx_ready : in  std_logic);
end;

architecture behaviour of rmap_target is
  subtype byte is unsigned(7 downto 0);
  type bytes is array (natural range <>) of byte;
  constant OWN_ADDRESS : byte := x"FE";
  constant OWN_KEY : byte := x"20";
  constant MEMORY_BYTES : natural := 256;
  constant VERIFY_BYTES : natural := 64;
  constant EOP : std_logic_vector(8 downto 0) := '1' & x"00";

  function next_crc(crc, data : byte) return byte is
    variable result : byte := crc xor data;
  begin
    for i in 1 to 8 loop
      if result(0) = '1' then result := shift_right(result, 1) xor x"E0"; else result := shift_right(result, 1); end if;
    end loop;
    return result;
  end;
begin
  process
    variable memory, data : bytes(0 to MEMORY_BYTES - 1) := (others => x"00");
    variable header : bytes(0 to 27);
    variable value, crc, instruction : byte;
    variable ended, by_eep, writes, verifies, modifies, increments : boolean;
    -- `fields` is where the header goes on after the reply address.
    variable fields, address, length, size, status : natural;

    procedure take is
    begin
      if ended then return; end if;
      rx_ready <= '1';
      wait until rising_edge(clk) and rx_valid = '1';
      rx_ready <= '0';
      value := unsigned(rx_data(7 downto 0));
      ended := rx_data(8) = '1';
      by_eep := ended and rx_data(0) = '1';
      if not ended then crc := next_crc(crc, value); end if;
    end;

    procedure put_word(word : std_logic_vector(8 downto 0)) is
    begin
      tx_data <= word; tx_valid <= '1';
      wait until rising_edge(clk) and tx_ready = '1';
      tx_valid <= '0';
    end;

    procedure put(item : byte) is
    begin
      put_word('0' & std_logic_vector(item)); crc := next_crc(crc, item);
    end;

    impure function place(i : natural) return natural is
    begin
      if increments then return address + i; end if;
      return address;
    end;

    -- Leaves `value` at the first word after the header.
    procedure take_header(good : out boolean) is
    begin
      ended := false; crc := x"00"; good := false;
      for i in 0 to 3 loop take; header(i) := value; end loop;
      instruction := header(2);
      fields := 4 + 4 * to_integer(instruction(1 downto 0));
      for i in 4 to fields + 11 loop take; header(i) := value; end loop;
      if ended or crc /= 0 or header(1) /= 1 or instruction(7 downto 6) /= "01" then return; end if;
      take;
      good := not by_eep;
    end;

    procedure check_header is
    begin
      writes := instruction(5) = '1'; verifies := instruction(4) = '1'; increments := instruction(2) = '1';
      modifies := instruction(5 downto 2) = "0111";
      address := to_integer(header(fields + 7));
      length := to_integer(unsigned'(header(fields + 8) & header(fields + 9) & header(fields + 10)));
      if modifies then size := length / 2; else size := length; end if;
      if not (writes or modifies or instruction(4 downto 3) = "01") then status := 2;
      elsif header(0) /= OWN_ADDRESS then status := 12;
      elsif header(3) /= OWN_KEY then status := 3;
      elsif modifies and (length > 8 or length mod 2 = 1) then status := 11;
      elsif writes and verifies and length > VERIFY_BYTES then status := 9;
      elsif header(fields + 3 to fields + 6) /= bytes'(x"00", x"00", x"00", x"00") then status := 10;
      elsif size > MEMORY_BYTES or (increments and address + size > MEMORY_BYTES) then status := 10;
      else status := 0;
      end if;
    end;

    procedure take_data is
      variable whole : boolean := true;
    begin
      if writes or modifies then
        for i in 0 to length - 1 loop data(i) := value; take; end loop;
        whole := not ended;
        if crc /= 0 then status := 4; end if;
        take;
      end if;
      if by_eep then status := 7; elsif not whole then status := 5; elsif not ended then status := 6; end if;
    end;

    procedure reply is
      variable first : natural := 4;
    begin
      while first < fields - 1 and header(first) = 0 loop first := first + 1; end loop;
      for i in first to fields - 1 loop put(header(i)); end loop;
      crc := x"00";
      put(header(fields)); put(x"01"); put(instruction and x"3F"); put(to_unsigned(status, 8));
      put(header(0)); put(header(fields + 1)); put(header(fields + 2));
      if not writes then
        if status /= 0 then size := 0; end if;
        put(x"00"); put(x"00"); put(to_unsigned(size / 256, 8)); put(to_unsigned(size mod 256, 8)); put(crc);
        for i in 0 to size - 1 loop put(memory(place(i))); end loop;
      end if;
      put(crc); put_word(EOP);
    end;

    procedure store is
    begin
      for i in 0 to size - 1 loop
        if modifies then
          data(i) := (data(i) and data(size + i)) or (memory(place(i)) and not data(size + i));
        end if;
        memory(place(i)) := data(i);
      end loop;
    end;

    variable good : boolean;
  begin
    take_header(good);
    if good then
      check_header;
      if status = 0 then take_data; end if;
    end if;
    while not ended loop take; end loop;
    if good then
      if instruction(3) = '1' then reply; end if;
      if status = 0 and (writes or modifies) then store; end if;
      -- An unverified write with surplus data must still store its declared length.
      if status = 6 and writes and not verifies then store; end if;
      if stores_unverified and writes and status = 4 then store; end if;
    end if;
  end process;
end;
