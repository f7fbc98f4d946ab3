package repro

import (
	"testing"

	"github.com/ci-lsp/ci-lsp/internal/ci"
	"github.com/ci-lsp/ci-lsp/internal/pathmap"
)

func TestCommand(t *testing.T) {
	index := pathmap.New([]string{
		"pom.xml", "mvnw", "gradlew", "core/pom.xml", "core/build.gradle", "go.mod", "Cargo.toml", "api/tests/test_a.py", "-p/test_a.py",
	}, nil)
	inAPI := ci.Repro{Step: "uv sync\nuv run pytest -q", Dir: "api"}
	for _, c := range []struct {
		runner, name, suite, path string
		step                      ci.Repro
		want                      string
	}{
		{"pytest", "test_a", "api/tests/test_a.py", "api/helper.py", inAPI, "cd api && uv run pytest tests/test_a.py::test_a"},
		{"pytest", "test_a", "", "-p/test_a.py", ci.Repro{}, "pytest ./-p/test_a.py::test_a"},
		{"pytest", "test_a[***]", "", "test_a.py", ci.Repro{}, ""},
		{"pytest", "test_a[\nreboot]", "", "test_a.py", ci.Repro{}, ""},
		{"pytest", "", "", "test_a.py", ci.Repro{}, "pytest test_a.py"},
		{"pytest", "cart.total", "", "cart.py", ci.Repro{}, "pytest --doctest-modules cart.py::cart.total"},
		{"unittest", "setUpClass", "tests.test_a.A", "api/tests/test_a.py", ci.Repro{}, "cd api && python -m unittest tests.test_a.A"},
		{"unittest", "--help", "", "test_a.py", ci.Repro{}, ""},
		{"go test", "BenchmarkA", "", "a_test.go", ci.Repro{}, "go test . -run '^$' -bench '^BenchmarkA$'"},
		{"cargo test", "src/lib.rs - Stack::pop (line 3)", "", "src/lib.rs", ci.Repro{}, "cargo test --doc Stack::pop"},
		{"cargo test", "--config=x", "", "src/lib.rs", ci.Repro{}, ""},
		{"jest", "", "", "a.test.js", ci.Repro{}, "npx jest --runTestsByPath a.test.js"},
		{"rspec", "Cart adds", "", "spec/cart_spec.rb", ci.Repro{}, "bundle exec rspec spec/cart_spec.rb '--example=Cart adds'"},
		{
			"maven", "adds(int)[2]", "com.acme.CartTest", "core/src/CartTest.java", ci.Repro{},
			"./mvnw test '-Dtest=com.acme.CartTest#adds' -pl core -am -Dsurefire.failIfNoSpecifiedTests=false",
		},
		{"gradle", "adds()", "CartTest", "core/src/CartTest.java", ci.Repro{}, "./gradlew -p core test --tests CartTest.adds"},
		{"gradle", "adds two things", "CartTest", "src/CartTest.kt", ci.Repro{}, "./gradlew test --tests CartTest"},
		{"dotnet test", "Acme.CartTests.Adds(n: 1)", "", "CartTests.cs", ci.Repro{}, "dotnet test --filter 'FullyQualifiedName~Acme.CartTests.Adds'"},
		{"unknown", "a", "", "a.x", ci.Repro{}, ""},
	} {
		f := ci.Finding{Location: ci.Location{Path: c.path}, Test: &ci.Test{Runner: c.runner, Name: c.name, Suite: c.suite}, Repro: c.step}
		if got := Command(&f, index); got != c.want {
			t.Errorf("%s %q\n got %s\nwant %s", c.runner, c.name, got, c.want)
		}
	}
}
