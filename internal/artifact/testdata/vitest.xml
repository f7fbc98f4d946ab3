<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="2" failures="1" errors="0" time="0.044546511">
    <testsuite name="src/cart.test.js" timestamp="2026-12-25T10:52:15.885Z" hostname="runner" tests="2" failures="1" errors="0" skipped="0" time="0.044546511">
        <testcase classname="src/cart.test.js" name="cart &gt; doubles" time="0.026384203">
            <failure message="expected 6 to be 7 // Object.is equality" type="AssertionError">
AssertionError: expected 6 to be 7 // Object.is equality

- Expected
+ Received

- 7
+ 6

 ❯ src/cart.test.js:3:19
            </failure>
        </testcase>
        <testcase classname="src/cart.test.js" name="cart &gt; passes" time="0.000604023">
        </testcase>
    </testsuite>
</testsuites>
