<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="com.acme.BoxTest" time="0.298" tests="3" errors="1" skipped="0" failures="1">
  <properties>
    <property name="java.version" value="17"/>
  </properties>
  <testcase name="logs" classname="com.acme.BoxTest" time="0.035"/>
  <testcase name="readsWords" classname="com.acme.BoxTest" time="0.012">
    <error message="For input string: &quot;ten&quot;" type="java.lang.NumberFormatException">java.lang.NumberFormatException: For input string: "ten"
	at com.acme.BoxTest.readsWords(BoxTest.java:9)
</error>
  </testcase>
  <testcase name="doubles" classname="com.acme.BoxTest" time="0.008">
    <failure message="two by three expected:&lt;7&gt; but was:&lt;6&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: two by three expected:<7> but was:<6>
	at com.acme.BoxTest.check(BoxTest.java:14)
	at com.acme.BoxTest.doubles(BoxTest.java:6)
]]></failure>
  </testcase>
</testsuite>