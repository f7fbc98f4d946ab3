<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="2" failures="1" errors="0" time="1.57">
  <testsuite name="cart" errors="0" failures="1" skipped="0" timestamp="2026-12-25T10:52:21" time="1.036" tests="2">
    <testcase classname="cart doubles" name="cart doubles" time="0.01">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 7
Received: 6
    at Object.toBe (/home/runner/work/widgets/widgets/src/cart.test.js:3:19)
    at Promise.finally.completed (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/home/runner/work/widgets/widgets/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (/home/runner/work/widgets/widgets/node_modules/jest-runner/build/index.js:247:16)
    at runTest (/home/runner/work/widgets/widgets/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="cart passes" name="cart passes" time="0.001">
    </testcase>
  </testsuite>
</testsuites>