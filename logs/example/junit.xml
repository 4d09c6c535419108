<?xml version='1.0' encoding='utf-8'?>
<testsuites name="stptester" tests="2" failures="2" errors="0" time="0.512">
  <testsuite name="stptester (SIMULATED, PROVISIONAL LAYOUT)" timestamp="2027-01-01T07:21:17" tests="2" failures="2" errors="0" skipped="0" time="0.512">
    <properties>
      <property name="verdict" value="fail" />
      <property name="link" value="sim://?defect=no-ack&amp;observe=console" />
      <property name="tool_version" value="0.2.0" />
      <property name="tool_commit" value="f6cbceb504d0" />
      <property name="judged_by_version" value="0.2.0" />
      <property name="seed" value="1" />
      <property name="counts" value="2 scenarios: 2 fail" />
    </properties>
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/urgent" time="0.222">
      <failure type="fail" message="Packet 7 was sent at 201.383 ms; no answer had come by 221.405 ms.">FAIL  receive/ack/urgent    rule ack (published)
      Expected: The correct packet that ends the scenario (the probe) is acknowledged within 20 ms.
      Packet 7 was sent at 201.383 ms; no answer had come by 221.405 ms.
       201.383 ms  tester -&gt; device  general, guaranteed, id 8278, 8 bytes (probe after the scenario)
       201.595 ms  device -&gt; tester  console: ind general ok 1 1a3653cdec7637d5
       221.616 ms  end of observation
      stptester show logs/example/001-receive-ack-urgent.jsonl --packet 7</failure>
    </testcase>
    <testcase classname="stptester (SIMULATED, PROVISIONAL LAYOUT).receive.ack" name="receive/ack/general" time="0.291">
      <failure type="fail" message="Packet 2 was sent at 20.233 ms; no ack had come by 40.254 ms.">FAIL  receive/ack/general    rule ack (published)
      Expected: A correct guaranteed packet is acknowledged within 20 ms.
      Packet 2 was sent at 20.233 ms; no ack had come by 40.254 ms.
        20.233 ms  tester -&gt; device  general, guaranteed, id 8280, 8 bytes
        20.444 ms  device -&gt; tester  console: ind general ok 1 0e337cb797faf6b4
       290.683 ms  end of observation
      stptester show logs/example/002-receive-ack-general.jsonl --packet 2
FAIL  receive/ack/general    rule ack (published)
      Expected: The correct packet that ends the scenario (the probe) is acknowledged within 20 ms.
      Packet 7 was sent at 270.45 ms; no answer had come by 290.471 ms.
       270.45 ms   tester -&gt; device  general, guaranteed, id 8285, 8 bytes (probe after the scenario)
       270.661 ms  device -&gt; tester  console: ind general ok 1 c739cd7d39011cdc
       290.683 ms  end of observation
      stptester show logs/example/002-receive-ack-general.jsonl --packet 7</failure>
    </testcase>
  </testsuite>
</testsuites>
