-- RMAP dissector for link type 149 (DLT_USER2), from stptester.
-- Use: wireshark -X lua_script:THIS_FILE CAPTURE.pcapng, or copy it into the personal plugin folder.

local function installed(name)
  local found, dissector = pcall(Dissector.get, name)
  return found and dissector
end

-- Wireshark refuses a name twice. The copy that it loads last gets the packets.
local copy = installed("rmap") and "2" or ""
local rmap = Proto("rmap" .. copy, "RMAP" .. copy)

local statuses = {
  [0] = "success", [1] = "general error", [2] = "unused packet type or command code", [3] = "invalid key",
  [4] = "invalid data CRC", [5] = "early EOP", [6] = "too much data", [7] = "EEP",
  [9] = "verify buffer overrun", [10] = "not implemented or not authorised", [11] = "RMW data length",
  [12] = "invalid target logical address",
}
local columns = {
  path = ProtoField.bytes("rmap.path", "path"),
  target = ProtoField.uint8("rmap.target", "target", base.HEX),
  protocol = ProtoField.uint8("rmap.protocol", "protocol", base.HEX),
  instruction = ProtoField.uint8("rmap.instruction", "instruction", base.HEX),
  key = ProtoField.uint8("rmap.key", "key", base.HEX),
  status = ProtoField.uint8("rmap.status", "status", base.DEC, statuses),
  reply_address = ProtoField.bytes("rmap.reply_address", "reply address"),
  initiator = ProtoField.uint8("rmap.initiator", "initiator", base.HEX),
  transaction = ProtoField.uint16("rmap.transaction", "transaction", base.DEC),
  address = ProtoField.uint64("rmap.address", "address", base.HEX),
  reserved = ProtoField.uint8("rmap.reserved", "reserved", base.HEX),
  length = ProtoField.uint24("rmap.length", "length", base.DEC),
  header_crc = ProtoField.uint8("rmap.header_crc", "header CRC", base.HEX),
  data = ProtoField.bytes("rmap.data", "data"),
  data_crc = ProtoField.uint8("rmap.data_crc", "data CRC", base.HEX),
}
local registered = {}
for _, column in pairs(columns) do registered[#registered + 1] = column end
rmap.fields = registered
local fault_note = ProtoExpert.new("rmap.fault", "fault", expert.group.MALFORMED, expert.severity.WARN)
rmap.experts = { fault_note }

local LONGEST_PATH = 16

-- The clause of ECSS-E-ST-50-52C that each fault breaks: in a write, a read and an RMW.
local command_clauses = {
  ["incomplete header"] = { "5.3.1.1a", "5.4.1.1a", "5.5.1.1a" },
  ["wrong header CRC"] = { "5.3.1.13a", "5.4.1.13a", "5.5.1.13a" },
  ["wrong packet type"] = { "5.3.1.5.2a", "5.4.1.5.2a", "5.5.1.5.2a" },
  ["invalid command code"] = { nil, "5.1.4.3b" },
  ["wrong RMW length"] = { nil, nil, "5.5.1.12d" },
  ["data missing"] = { "5.3.1.12a", nil, "5.5.1.12b" },
  ["wrong data CRC"] = { "5.3.1.15a", nil, "5.5.1.16a" },
  ["extra bytes at the end"] = { "5.3.1.12a", "5.4.1.1a", "5.5.1.12b" },
}
local reply_clauses = {
  ["incomplete header"] = { "5.3.2.1a", "5.4.2.2a", "5.5.2.2a" },
  ["wrong header CRC"] = { "5.3.2.9a", "5.4.2.11a", "5.5.2.11a" },
  ["wrong packet type"] = { "5.3.2.5b", "5.4.2.6b", "5.5.2.6b" },
  ["reserved byte not 0"] = { nil, "5.4.2.2a", "5.5.2.2a" },
  ["reserved status"] = { "5.6.1a", "5.6.1a", "5.6.1a" },
  ["length without data"] = { nil, nil, "5.5.2.10b" },
  ["wrong RMW length"] = { nil, nil, "5.5.2.10c" },
  ["data missing"] = { nil, "5.4.2.13a", "5.5.2.13a" },
  ["wrong data CRC"] = { nil, "5.4.2.13a", "5.5.2.13a" },
  ["extra bytes at the end"] = { "5.3.2.1a", "5.4.2.2a", "5.5.2.2a" },
}
local clause_column = { write = 1, ["verified write"] = 1, read = 2, ["invalid command code"] = 2, RMW = 3 }

local function crc(tvb, offset, size)
  local value = 0
  for at = offset, offset + size - 1 do
    value = bit.bxor(value, tvb(at, 1):uint())
    for _ = 1, 8 do value = bit.bxor(bit.rshift(value, 1), bit.band(value, 1) * 0xE0) end
  end
  return value
end

local function operation(instruction)
  local code = bit.band(bit.rshift(instruction, 2), 15)
  if code >= 12 then return "verified write" end
  if code >= 8 then return "write" end
  return ({ [2] = "read", [3] = "read", [7] = "RMW" })[code] or "invalid command code"
end

local function layout(instruction, is_reply)
  local fields
  if is_reply then
    fields = { { "initiator", 1 }, { "protocol", 1 }, { "instruction", 1 }, { "status", 1 }, { "target", 1 }, { "transaction", 2 } }
    if bit.band(instruction, 0x20) == 0 then
      table.insert(fields, { "reserved", 1 })
      table.insert(fields, { "length", 3 })
    end
  else
    fields = {
      { "target", 1 }, { "protocol", 1 }, { "instruction", 1 }, { "key", 1 },
      { "reply_address", 4 * bit.band(instruction, 3) },
      { "initiator", 1 }, { "transaction", 2 }, { "address", 5 }, { "length", 3 },
    }
  end
  table.insert(fields, { "header_crc", 1 })
  local size = 0
  for _, field in ipairs(fields) do size = size + field[2] end
  return fields, size
end

local function names_rmap(tvb, offset)
  return tvb:len() > offset + 2 and tvb(offset + 1, 1):uint() == 1
end

-- Where the header begins, and whether it is a reply's. A right CRC decides; failing that, the packet type.
local function find_header(tvb)
  for offset = 0, LONGEST_PATH do
    if names_rmap(tvb, offset) then
      local instruction = tvb(offset + 2, 1):uint()
      for _, is_reply in ipairs({ instruction < 0x40, instruction >= 0x40 }) do
        local _, size = layout(instruction, is_reply)
        if offset + size <= tvb:len() and crc(tvb, offset, size) == 0 then return offset, is_reply end
      end
    end
  end
  if names_rmap(tvb, 0) then return 0, tvb(2, 1):uint() < 0x40 end
end

local function add_data(tvb, tree, at, length, is_reply, faults)
  local left = tvb:len() - at
  if math.min(left, length) > 0 then tree:add(columns.data, tvb(at, math.min(left, length))) end
  if left <= length then
    -- A reply's data may break off, if the CRC of what came ends it.
    local breaks_off = is_reply and left > 0 and crc(tvb, at, left) == 0
    return table.insert(faults, breaks_off and "data breaks off" or "data missing")
  end
  tree:add(columns.data_crc, tvb(at + length, 1))
  if crc(tvb, at, length + 1) ~= 0 then table.insert(faults, "wrong data CRC") end
  if left > length + 1 then table.insert(faults, "extra bytes at the end") end
end

local function check_fields(values, name, is_reply, faults)
  if bit.rshift(values.instruction, 6) ~= (is_reply and 0 or 1) then table.insert(faults, "wrong packet type") end
  if name == "invalid command code" and not is_reply then table.insert(faults, name) end
  if (values.reserved or 0) ~= 0 then table.insert(faults, "reserved byte not 0") end
  if is_reply and not statuses[values.status] then table.insert(faults, "reserved status") end
  if name == "RMW" then
    local counted = is_reply and 2 * values.length or values.length
    if counted > 8 or counted % 2 == 1 then table.insert(faults, "wrong RMW length") end
  end
end

local function add_packet(tvb, tree, offset, is_reply, faults)
  local instruction = tvb(offset + 2, 1):uint()
  local name = operation(instruction)
  local fields, size = layout(instruction, is_reply)
  local at, values = offset, {}
  if offset > 0 then tree:add(columns.path, tvb(0, offset)) end
  for _, field in ipairs(fields) do
    if at + field[2] > tvb:len() then
      table.insert(faults, "incomplete header")
      return name
    end
    if field[2] > 0 then tree:add(columns[field[1]], tvb(at, field[2])) end
    if field[2] > 0 and field[2] <= 4 then values[field[1]] = tvb(at, field[2]):uint() end
    at = at + field[2]
  end
  local carries_data = values.length and (is_reply or (name ~= "read" and name ~= "invalid command code"))
  local is_sound = crc(tvb, offset, size) == 0
  if is_sound then check_fields(values, name, is_reply, faults) end
  if not is_sound then
    table.insert(faults, "wrong header CRC")
  elseif carries_data then
    local refused_without_data = is_reply and values.status ~= 0 and tvb:len() == at + 1
    add_data(tvb, tree, at, refused_without_data and 0 or values.length, is_reply, faults)
    if refused_without_data and name == "RMW" and values.status > 1 and values.length > 0 then
      table.insert(faults, "length without data")
    end
  elseif tvb:len() > at then
    table.insert(faults, "extra bytes at the end")
  end
  if not is_reply then return string.format("%s, length %d, id %d", name, values.length, values.transaction) end
  local status = statuses[values.status] or "reserved"
  return string.format("reply to %s, status %d (%s), id %d", name, values.status, status, values.transaction)
end

function rmap.dissector(tvb, pinfo, root)
  local offset, is_reply = find_header(tvb)
  -- The STP-ISS dissector has the same link type, and gets what is not RMAP.
  local stpiss = not offset and (installed("stpiss2") or installed("stpiss"))
  if stpiss then
    pinfo.private.not_rmap = "yes"
    return stpiss:call(tvb, pinfo, root)
  end
  local tree, faults = root:add(rmap, tvb()), {}
  local words = { offset and add_packet(tvb, tree, offset, is_reply, faults) or "no RMAP packet" }
  for _, fault in ipairs(faults) do
    local clauses = (is_reply and reply_clauses or command_clauses)[fault] or {}
    local clause = clauses[clause_column[operation(tvb(offset + 2, 1):uint())]]
    local text = clause and string.format("%s (clause %s)", fault, clause) or fault
    tree:add_proto_expert_info(fault_note, text)
    table.insert(words, text)
  end
  pinfo.cols.protocol = "RMAP"
  pinfo.cols.info = table.concat(words, ", ")
  return tvb:len()
end

DissectorTable.get("wtap_encap"):add(wtap_encaps.USER2, rmap)
