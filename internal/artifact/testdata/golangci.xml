<testsuites>
  <testsuite name="main.go" tests="1" errors="0" failures="1">
    <testcase name="errcheck" classname="main.go:6:11">
      <failure message="main.go:6:11: Error return value of `os.Remove` is not checked" type=""><![CDATA[: Error return value of `os.Remove` is not checked
Category: errcheck
File: main.go
Line: 6
Details: 	os.Remove("é")]]></failure>
    </testcase>
  </testsuite>
</testsuites>