import assert from "node:assert/strict";
import { test } from "node:test";
import cases from "../../testdata/doubles.json";
import { isSame } from "../src/same";

for (const { name, ci, local, same } of cases) {
  test(`doubles: ${name}`, () => {
    assert.equal(isSame(ci, local), same);
  });
}
