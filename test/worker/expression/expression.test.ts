import { describe, expect, test } from "vitest";
import { parseExact } from "../../../src/kube/json.ts";
import { compileExpression, ExpressionError, MAX_ERROR_LENGTH } from "../../../worker/expression/index.ts";

const object = parseExact(`{
  "spec": { "replicas": 3, "ratio": 0.5, "nothing": null, "ports": [80, [443], { "n": 1 }, null] },
  "max": 9223372036854775807, "min": -9223372036854775808, "beyond": 18446744073709551616, "float": 1e300,
  "odd": [{ "constructor": "c", "__proto__": { "x": 1 }, "$typeName": "google.protobuf.Any", "a.b": 2 }],
  "status": { "containerStatuses": [
    { "name": "app", "state": { "running": {} } },
    { "name": "proxy", "state": { "waiting": { "reason": "CrashLoopBackOff" } } }
  ] }
}`);
const run = (source) => compileExpression(source)({ object, oldObject: null, type: "added" });

describe("evaluation", () => {
  test.each([
    ["object.spec.replicas + 1", 4n],
    ["object.spec.ratio * 2.0", 1],
    ["object.spec.replicas > 2.5 && object.spec.replicas == 3.0", true],
    ["object.max - 1", 9223372036854775806n],
    ["object.min == -9223372036854775808", true],
    ["type(object.beyond) == double && object.float == 1e300", true],
    ["object.spec.ports[1][0] + object.spec.ports[2].n", 444n],
    ["object.spec.ports[3]", null],
    ["type == 'added' && oldObject == null", true],
    ["has(object.spec.nothing) && 'nothing' in object.spec", true],
    ["has({'a': null}.a) && 1 in {1: null}", true],
    ["has(object.spec.missing) || has(oldObject.spec)", false],
    ["has(object.spec.constructor) || '__proto__' in object.spec", false],
    ["object.odd[0].constructor + object.odd[0]['$typeName']", "cgoogle.protobuf.Any"],
    ["object.odd.map(o, o.__proto__.x + o['a.b'])", "[3]"],
    ["object.status.containerStatuses.exists(c, c.state.waiting.reason == 'CrashLoopBackOff')", true],
    ["object.status.containerStatuses.filter(c, has(c.state.waiting)).map(c, c.name).join(',')", "proxy"],
    ["[1, 2].map(x, [3, 4].map(y, y > 3, x * y))", "[[4],[8]]"],
    ["[1, 2].exists_one(x, x > 1) && object.spec.all(k, k != '')", true],
    ["object.spec.ports == [80, [443.0], {'n': 1u}, null]", true],
    ["[1] == [1, 2] || {'a': 1} == {'b': 1} || {'a': null} == {'a': 0} || [] == {}", false],
    ["[443] in object.spec.ports && !(81 in object.spec.ports)", true],
    ["[1] + object.spec.ports[1]", "[1,443]"],
    ["(true ? object.spec : object.status).replicas", 3n],
    ["{'b': object.max, 'a': ['x', null, 1.5]}", '{"a":["x",null,1.5],"b":9223372036854775807}'],
    ["timestamp('2026-01-01T00:00:00Z') + duration('1h')", "2026-01-01T01:00:00Z"],
    ["timestamp('2026-01-01T00:00:00Z').getHours('Europe/Paris')", 1n],
    ["2u", 2n],
    ["timestamp(1767225600)", "2026-01-01T00:00:00Z"],
    ["object.status.containerStatuses.transformMapEntry(i, c, {c.name: i})", '{"app":0,"proxy":1}'],
    ["[[7, 8], [9]].transformList(i, v, v.transformList(v, i, i * 10 + v))", "[[70,81],[90]]"],
    ["object.spec.exists(k, v, k == 'nothing' && v == null)", true],
    ["object.spec.ports.flatten().slice(0, 2).reverse()", "[443,80]"],
    ["sets.contains(object.spec.ports, [80.0, null])", true],
    ["'web:1.20'.findAll('[0-9]+')", '["1","20"]'],
    ["quantity('1.5Gi')", "1536Mi"],
    ["quantity('0').add(quantity('1Gi')).sub(quantity('1Mi'))", "1023Mi"],
    ["['0.1', '-2e3', '0Gi', '0.1Ki', '1e21'].map(q, quantity(q))", '["100m","-2k","0","102400m","1000E"]'],
    ["quantity('1.5Gi').asInteger() * quantity('-1m').sign()", -1610612736n],
    ["isQuantity('1e999999999') || isQuantity('1e-999999999')", false],
    ["'%s has %d'.format(['web', object.spec.replicas])", "web has 3"],
    ["strings.quote('a') + ' b '.trim()", '"a"b'],
    ["'Éa'.upperAscii() + 'ÉA'.lowerAscii()", "ÉAÉa"],
    ["size('é😀') + 'ab'.size()", 4n],
    [
      "['a=b='.split('='), 'a=b=c'.split('=', 2), 'a'.split('=', 0), 'a😀'.split('')]",
      '[["a","b",""],["a","b=c"],[],["a","😀"]]',
    ],
    ["['aaa'.replace('a', '$&'), 'aaa'.replace('a', 'b', 2), 'aa'.replace('a', 'b', -1)]", '["$&$&$&","bba","bb"]'],
    ["['ab'.replace('', '-'), 'ab'.replace('', '-', 2), ''.replace('', '-')]", '["-a-b-","-a-b","-"]'],
    ["'web-12'.matches('^web-[0-9]{1,3}$') && matches('Error', '(?i)error|fail')", true],
    ["'web-x'.matches('^web-[0-9]+$') || 'a'.matches('b')", false],
    ["'10.0.0.1'.matches(r'^(\\d{1,3}\\.){3}\\d{1,3}$')", true],
    ["\ufeff// it's (a note\r\n// and another\r\n'a  //' + \"(\\\"\" + r'\\' + '''it's''' // end", "a  //(\"\\it's"],
  ])("%s gives %s", (source, expected) => {
    expect(run(source)).toBe(expected);
  });

  test.each([
    ["object.missing", "no such key: missing"],
    ["oldObject.spec", "cannot read spec of null"],
    ["object.spec.ports[-1]", "no element -1 in a list of 4"],
    ["object.max + 1", "overflow"],
    ["quantity(type)", '"added" is not a quantity'],
    ["object.?spec.ports.sum()", "Add .orValue([])"],
    ["object.?spec.all(k, v, true)", "cannot loop over an optional"],
    ["object.spec + 1", "no matching overload"],
    ["'a'.matches('(' + type)", "missing closing )"],
  ])("%s fails with %s", (source, message) => {
    expect(() => run(source)).toThrow(ExpressionError);
    expect(() => run(source)).toThrow(message);
  });

  test("starts each evaluation's lists afresh", () => {
    const expression = compileExpression("object.map(x, x)");
    const results = [[1], [2]].map((object) => expression({ object, oldObject: null, type: "added" }));
    expect(results).toEqual(["[1]", "[2]"]);
  });

  test("reads only the fields that the expression names", () => {
    const object = {
      name: "web",
      get rest() {
        throw new Error("read");
      },
    };
    expect(compileExpression("object.name")({ object, oldObject: object, type: "updated" })).toBe("web");
  });

  test("does not use a variable that a loop hides", () => {
    expect(compileExpression("object.all(type, oldObject, type != oldObject)").uses).toEqual(["object"]);
  });

  test("shortens an error that quotes a large value", () => {
    const expression = compileExpression("bool(object)");
    expect(() => expression({ object: "x".repeat(1e6), oldObject: null, type: "added" })).toThrow(
      new RegExp(`^.{${MAX_ERROR_LENGTH}}$`),
    );
  });
});

describe("compiling", () => {
  test.each([
    ["  ", "the expression is empty"],
    ["true &&\r\n   objet.kind", "line 2, column 4: unknown variable objet"],
    ["[1].all(x, true) && x", "column 21: unknown variable x"],
    ["constructor", "unknown variable constructor"],
    ["now()", "line 1, column 1: unknown function now"],
    ["type.contains()", "Write string.contains(string)"],
    ["url('https://example.com')", "column 1: unknown function url"],
    ["true && isIP(type)", "column 9: unknown function isIP"],
    ["cidr(type).containsIP(type)", "unknown function containsIP"],
    ["semver(type).isLessThan(semver('1.0.0'))", "column 1: unknown function semver"],
    ["format.dns1123Label().validate(type)", "unknown function validate"],
    ["authorizer.path('/').check('get').allowed()", "unknown function allowed"],
    ["cel.bind(x, 1, x)", "unknown function bind"],
    ["object.?a.optMap(x, x)", "unknown function optMap"],
    ["sets.contain([], [])", "unknown function contain"],
    ["sets.contains([])", "Write sets.contains(list,list)"],
    ["[1].slice(1)", "Write list.slice(int,int)"],
    ["[1].transformList(v, v)", "Write map.transformList(key, value, expression)"],
    ["[1].all(i, i, true)", "column 12: both variables are named i"],
    ["[1].all(i, v, true) && v", "column 24: unknown variable v"],
    ["[i].all(i, v, true)", "column 2: unknown variable i"],
    ["[1].transformMap(i, v, nope, v)", "column 24: unknown variable nope"],
    ["[1].sortBy(x, y)", "column 15: unknown variable y"],
    ["type.find('(')", "column 11: error parsing regexp"],
    ["type.findAll('[', 1)", "column 14: error parsing regexp"],
    ["quantity('1GB')", 'column 10: "1GB" is not a quantity'],
    ["has(object)", "Write has(object.field)"],
    ["object.exists(true)", "Write list.exists(x, expression)"],
    ["type    = 'added'", "line 1, column 9: syntax error"],
    ["size(type", "column 5: syntax error: ( is never closed"],
    ["[1)", "column 3: syntax error: ) has no matching bracket"],
    ["type == 'added", "column 9: syntax error: this string is never closed"],
    ["type.matches('(')", "column 14: error parsing regexp"],
    [`type.matches('${"a".repeat(1025)}')`, "longer than 1024 characters"],
    [`type.matches('(${"a".repeat(900)}){1000}')`, "steps"],
    ["type.matches(r'\\p{Greek}')", "Unicode classes such as \\pL are not supported"],
    ["9223372036854775808", "does not fit in 64 bits"],
    ["Pod{name: 1}", "unknown type Pod"],
    [`'${"a".repeat(4095)}'`, "column 4097: the expression is longer than 4096"],
    [`${"(".repeat(33)}1${")".repeat(33)}`, "column 33: brackets are nested more than 32 deep"],
    [`1${"+1".repeat(2000)}`, "more than 128 operations"],
    [`${"1?1:".repeat(1000)}1`, "more than 128 operations"],
  ])("refuses case %#, saying where and why", (source, message) => {
    expect(() => compileExpression(source)).toThrow(ExpressionError);
    expect(() => compileExpression(source)).toThrow(/^line \d+, column \d+: /);
    expect(() => compileExpression(source)).toThrow(message);
  });

  test.each([
    ["(", ")"],
    ["[", "]"],
    ["dyn(", ")"],
    ["{1:", "}"],
    ["[1].map(x,", ")"],
  ])("accepts %s…%s nested 31 deep, and refuses a mistake at the bottom", (open, close) => {
    expect(String(run(`${open.repeat(31)}7${close.repeat(31)}`))).toContain("7");
    expect(() => run(`${open.repeat(31)}7 $${close.repeat(31)}`)).toThrow("syntax error");
  });
});
