<?xml version='1.0' encoding='utf-8'?>
<testsuites name="stptester" tests="2" failures="2" errors="0" time="1.372">
  <testsuite name="stptester (SIMULATED, PROVISIONAL LAYOUT)" timestamp="2026-12-29T01:42:02" tests="2" failures="2" errors="0" skipped="0" time="1.372">
    <properties>
      <property name="verdict" value="fail" />
      <property name="link" value="sim://?defect=no-ack&amp;observe=console" />
      <property name="tool_version" value="0.1.0" />
      <property name="seed" value="1" />
      <property name="counts" value="2 scenarios: 2 fail" />
    </properties>
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/urgent" time="0.652">
      <failure type="fail" message="Packet 7 was sent at 631.36 ms; no packet had come by 651.38 ms.">FAIL  receive/ack/urgent    rule ack (published)
      The probe after the steps is acknowledged within 20 ms.
      Packet 7 was sent at 631.36 ms; no packet had come by 651.38 ms.
       631.36 ms  tester -&gt; device  general, guaranteed, id 8278, 8 bytes (closing sign of life)
       631.57 ms  device -&gt; tester  console: ind general ok 1 1a3653cdec7637d5
       651.59 ms  end of observation
      stptester show logs/example/001-receive-ack-urgent.jsonl --packet 7</failure>
    </testcase>
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/general" time="0.721">
      <failure type="fail" message="Packet 2 was sent at 20.23 ms; no ack had come by 40.25 ms.">FAIL  receive/ack/general    rule ack (published)
      A correct guaranteed packet is acknowledged within 20 ms.
      Packet 2 was sent at 20.23 ms; no ack had come by 40.25 ms.
        20.23 ms  tester -&gt; device  general, guaranteed, id 8280, 8 bytes
        20.44 ms  device -&gt; tester  console: ind general ok 1 0e337cb797faf6b4
       720.66 ms  end of observation
      stptester show logs/example/002-receive-ack-general.jsonl --packet 2
FAIL  receive/ack/general    rule ack (published)
      The probe after the steps is acknowledged within 20 ms.
      Packet 7 was sent at 700.43 ms; no packet had come by 720.45 ms.
       700.43 ms  tester -&gt; device  general, guaranteed, id 8285, 8 bytes (closing sign of life)
       700.64 ms  device -&gt; tester  console: ind general ok 1 c739cd7d39011cdc
       720.66 ms  end of observation
      stptester show logs/example/002-receive-ack-general.jsonl --packet 7</failure>
    </testcase>
  </testsuite>
</testsuites>
