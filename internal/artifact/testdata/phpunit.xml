<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/home/runner/work/widgets/widgets/tests" tests="3" assertions="1" errors="1" warnings="0" failures="1" skipped="1" time="0.008366">
    <testsuite name="Acme\Tests\BoxTest" file="/home/runner/work/widgets/widgets/tests/BoxTest.php" tests="3" assertions="1" errors="1" warnings="0" failures="1" skipped="1" time="0.008366">
      <testcase name="testDoubles" class="Acme\Tests\BoxTest" classname="Acme.Tests.BoxTest" file="/home/runner/work/widgets/widgets/tests/BoxTest.php" line="5" assertions="1" time="0.007372">
        <failure type="PHPUnit\Framework\ExpectationFailedException">Acme\Tests\BoxTest::testDoubles
Failed asserting that 6 is identical to 7.

/home/runner/work/widgets/widgets/tests/BoxTest.php:6</failure>
      </testcase>
      <testcase name="testReadsWords" class="Acme\Tests\BoxTest" classname="Acme.Tests.BoxTest" file="/home/runner/work/widgets/widgets/tests/BoxTest.php" line="8" assertions="0" time="0.000557">
        <error type="InvalidArgumentException">Acme\Tests\BoxTest::testReadsWords
InvalidArgumentException: not a number: ten

/home/runner/work/widgets/widgets/src/Box.php:4
/home/runner/work/widgets/widgets/tests/BoxTest.php:9</error>
      </testcase>
      <testcase name="testWaits" class="Acme\Tests\BoxTest" classname="Acme.Tests.BoxTest" file="/home/runner/work/widgets/widgets/tests/BoxTest.php" line="11" assertions="0" time="0.000437">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
