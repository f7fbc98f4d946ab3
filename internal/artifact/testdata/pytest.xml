<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="5" time="0.088" timestamp="2026-12-25T10:52:03.356671+00:00" hostname="runner"><testcase classname="" name="tests.test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/home/runner/work/widgets/widgets/tests/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_broken.py:1: in &lt;module&gt;
    import missing_module
E   ModuleNotFoundError: No module named 'missing_module'</error></testcase><testcase classname="tests.test_cart" name="test_doubles" time="0.001"><failure message="assert (2 * 3) == 7">def test_doubles():
&gt;       assert 2 * 3 == 7
E       assert (2 * 3) == 7

tests/test_cart.py:5: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestTotal" name="test_empty[no.items]" time="0.001"><failure message="ZeroDivisionError: division by zero">self = &lt;test_cart.TestTotal object at 0x7ff0d5d78490&gt;, prices = []

    @pytest.mark.parametrize("prices", [[]], ids=["no.items"])
    def test_empty(self, prices):
&gt;       total(prices)

tests/test_cart.py:10: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

prices = []

    def total(prices):
        label = "é😀"; text = f"sum"
&gt;       return sum(prices) / len(prices), label, text
               ^^^^^^^^^^^^^^^^^^^^^^^^^
E       ZeroDivisionError: division by zero

shop/cart.py:4: ZeroDivisionError</failure></testcase><testcase classname="tests.test_cart" name="test_passes" time="0.001" /><testcase classname="tests.test_cart" name="test_waits" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/home/runner/work/widgets/widgets/tests/test_cart.py:15: unconditional skip</skipped></testcase></testsuite></testsuites>