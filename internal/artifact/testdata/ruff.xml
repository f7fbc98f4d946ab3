<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="ruff" tests="2" failures="2" errors="0">
    <testsuite name="/home/runner/work/widgets/widgets/shop/cart.py" tests="2" disabled="0" errors="0" failures="2" package="org.ruff">
        <testcase name="org.ruff.F401" classname="/home/runner/work/widgets/widgets/shop/cart" line="1" column="8">
            <properties>
                <property name="severity" value="error"/>
            </properties>
            <failure message="`os` imported but unused">line 1, col 8, `os` imported but unused</failure>
        </testcase>
        <testcase name="org.ruff.F541" classname="/home/runner/work/widgets/widgets/shop/cart" line="3" column="26">
            <properties>
                <property name="severity" value="error"/>
            </properties>
            <failure message="f-string without any placeholders">line 3, col 26, f-string without any placeholders</failure>
        </testcase>
    </testsuite>
</testsuites>
