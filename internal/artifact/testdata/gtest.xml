<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="2" disabled="0" errors="0" time="0" timestamp="2026-12-25T10:39:04.519" name="AllTests">
  <testsuite name="Box" tests="3" failures="2" disabled="0" skipped="1" errors="0" time="0" timestamp="2026-12-25T10:39:04.519">
    <testcase name="Volume" file="/home/runner/work/widgets/widgets/tests/box_test.cpp" line="3" status="run" result="completed" time="0" timestamp="2026-12-25T10:39:04.519" classname="Box">
      <failure message="/home/runner/work/widgets/widgets/tests/box_test.cpp:4&#x0A;Expected equality of these values:&#x0A;  2 * 3&#x0A;    Which is: 6&#x0A;  7&#x0A;two by three" type=""><![CDATA[/home/runner/work/widgets/widgets/tests/box_test.cpp:4
Expected equality of these values:
  2 * 3
    Which is: 6
  7
two by three]]></failure>
      <failure message="/home/runner/work/widgets/widgets/tests/box_test.cpp:5&#x0A;Value of: false&#x0A;  Actual: false&#x0A;Expected: true" type=""><![CDATA[/home/runner/work/widgets/widgets/tests/box_test.cpp:5
Value of: false
  Actual: false
Expected: true]]></failure>
    </testcase>
    <testcase name="Skips" file="/home/runner/work/widgets/widgets/tests/box_test.cpp" line="7" status="run" result="skipped" time="0" timestamp="2026-12-25T10:39:04.519" classname="Box">
      <skipped message="/home/runner/work/widgets/widgets/tests/box_test.cpp:7&#x0A;later"><![CDATA[/home/runner/work/widgets/widgets/tests/box_test.cpp:7
later]]></skipped>
    </testcase>
    <testcase name="Throws" file="/home/runner/work/widgets/widgets/tests/box_test.cpp" line="8" status="run" result="completed" time="0" timestamp="2026-12-25T10:39:04.519" classname="Box">
      <failure message="unknown file&#x0A;C++ exception with description &quot;no lid&quot; thrown in the test body." type=""><![CDATA[unknown file
C++ exception with description "no lid" thrown in the test body.]]></failure>
    </testcase>
  </testsuite>
</testsuites>
