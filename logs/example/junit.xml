<?xml version='1.0' encoding='utf-8'?>
<testsuites name="stptester" tests="2" failures="1" errors="0" time="1.372">
  <testsuite name="stptester (SIMULATED, PROVISIONAL LAYOUT)" timestamp="2026-12-25T19:12:09" tests="2" failures="1" errors="0" skipped="0" time="1.372">
    <properties>
      <property name="verdict" value="fail" />
      <property name="link" value="sim://?defect=no-ack&amp;observe=console" />
      <property name="tool_version" value="0.1.0" />
      <property name="seed" value="1" />
      <property name="counts" value="2 scenarios: 1 pass, 1 fail" />
    </properties>
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/urgent" time="0.652" />
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/general" time="0.721">
      <failure type="fail" message="Packet 2 was sent at 20.23 ms; no ack had come by 40.25 ms.">FAIL  receive/ack/general    rule ack (published)
      A correct guaranteed packet is acknowledged within 20 ms.
      Each one is acknowledged at all (the paper's formulas 11 and 12).
      Packet 2 was sent at 20.23 ms; no ack had come by 40.25 ms.
      Packet 2 was sent at 20.23 ms; no ack had come by 720.66 ms.
        20.23 ms  tester -&gt; device  general, guaranteed, id 17620, 8 bytes
        20.44 ms  device -&gt; tester  console: ind general ok 1 822ce47ca8c74107
       720.66 ms  end of observation
      stptester show logs/example/002-receive-ack-general.jsonl --packet 2</failure>
    </testcase>
  </testsuite>
</testsuites>
