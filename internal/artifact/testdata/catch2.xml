<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="lid_test" errors="0" failures="1" tests="1" hostname="tbd" time="0.000" timestamp="2026-12-25T10:40:45Z">
    <testcase classname="lid_test.global" name="a lid fits" time="0.000" status="run">
      <failure message="lid == 3" type="REQUIRE">
FAILED:
  REQUIRE( lid == 3 )
with expansion:
  2 == 3
at /home/runner/work/widgets/widgets/tests/lid_test.cpp:5
      </failure>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>
