/** Kubernetes' quantity library. */
import { type CelFunc, type CelInput, CelScalar, type CelValue, celFunc, celMethod, objectType } from "@bufbuild/cel";
import { create, createFileRegistry, type DescMessage } from "@bufbuild/protobuf";
import { type ReflectMessage, reflect } from "@bufbuild/protobuf/reflect";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { type Amount, ONE, parseAmount } from "./amount.ts";
import { charge } from "./budget.ts";
import { isInt64 } from "./json.ts";

const { BOOL, DYN, INT, STRING } = CelScalar;

// The library's only way to a new type is a protobuf message. A quantity is an empty one that carries an amount.
const FILE = create(FileDescriptorProtoSchema, { package: "kubernetes", messageType: [{ name: "Quantity" }] });
const MESSAGE = createFileRegistry(FILE, () => undefined).getMessage("kubernetes.Quantity") as DescMessage;
const QUANTITY = objectType(MESSAGE);

type Quantity = CelValue & Amount;

export function isQuantity(value: CelValue): value is Quantity {
  return typeof value === "object" && value !== null && "nanos" in value;
}

function quantityOf(amount: Amount): ReflectMessage {
  return Object.assign(reflect(MESSAGE), amount);
}

export function quantity(text: string): ReflectMessage {
  const amount = parseAmount(text);
  if (amount) return quantityOf(amount);
  throw new Error(`${JSON.stringify(text.slice(0, 100))} is not a quantity. Write one such as "500m" or "2Gi".`);
}

function sign(nanos: bigint): bigint {
  return BigInt(Math.sign(Number(nanos)));
}

function isInteger({ nanos }: Amount): boolean {
  return nanos % ONE === 0n && isInt64(nanos / ONE);
}

function asInteger(amount: Amount): bigint {
  if (isInteger(amount)) return amount.nanos / ONE;
  throw new Error("this quantity is not an integer of 64 bits. Use asApproximateFloat().");
}

function add(a: Amount, b: Amount, factor: bigint): CelValue {
  // A sum that starts from zero takes the notation of what is added.
  return quantityOf({ nanos: a.nanos + b.nanos * factor, isBinary: (a.nanos === 0n ? b : a).isBinary });
}

function amountOf(value: CelValue): Amount {
  return typeof value === "bigint" ? { nanos: value * ONE, isBinary: false } : (value as Quantity);
}

function unary(name: string, work: (amount: Amount) => CelInput): CelFunc {
  return celMethod(name, QUANTITY, [], DYN, function () {
    return work(amountOf(this));
  });
}

function binary(name: string, other: typeof INT | typeof QUANTITY, work: (a: Amount, b: Amount) => CelInput): CelFunc {
  return celMethod(name, QUANTITY, [other], DYN, function (value) {
    return work(amountOf(this), amountOf(value));
  });
}

export const QUANTITY_FUNCTIONS = [
  celFunc("quantity", [STRING], QUANTITY, quantity),
  celFunc("isQuantity", [STRING], BOOL, (text) => {
    charge(10);
    return parseAmount(text) !== undefined;
  }),
  // Kubernetes documents `sign` as a method, and implements it as a function.
  celFunc("sign", [QUANTITY], INT, (value) => sign(amountOf(value).nanos)),
  unary("sign", ({ nanos }) => sign(nanos)),
  unary("isInteger", isInteger),
  unary("asInteger", asInteger),
  unary("asApproximateFloat", ({ nanos }) => Number(`${nanos}e-9`)),
  binary("compareTo", QUANTITY, (a, b) => sign(a.nanos - b.nanos)),
  binary("isLessThan", QUANTITY, (a, b) => a.nanos < b.nanos),
  binary("isGreaterThan", QUANTITY, (a, b) => a.nanos > b.nanos),
  ...[QUANTITY, INT].flatMap((other) => [
    binary("add", other, (a, b) => add(a, b, 1n)),
    binary("sub", other, (a, b) => add(a, b, -1n)),
  ]),
];
