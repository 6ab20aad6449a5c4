import type * as k8s from "@kubernetes/client-node";
import { Age, type Layouts, labels, layout, Name, NONE, selector, some } from "./column.ts";

const UNSET = "<unset>";

function balancers(status: k8s.V1ServiceStatus | k8s.V1IngressStatus | undefined): string[] {
  const addresses = status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip || hostname || []);
  return [...new Set(addresses)].sort();
}

export const network: Layouts = {
  "/Service": layout<k8s.V1Service>({
    columns: {
      Name,
      Type: ({ spec }) => spec?.type,
      "Cluster-IP": ({ spec }) => spec?.clusterIP || NONE,
      "External-IP"({ spec, status }) {
        if (spec?.type === "ExternalName") return spec.externalName;
        if (spec?.type !== "LoadBalancer") return spec?.externalIPs?.join() || NONE;
        return [...balancers(status), ...(spec.externalIPs ?? [])].join() || "<pending>";
      },
      "Port(s)": ({ spec }) =>
        spec?.ports
          ?.map(({ port, nodePort, protocol }) => `${port}${nodePort ? `:${nodePort}` : ""}/${protocol}`)
          .join() || NONE,
      Age,
    },
    wide: { Selector: ({ spec }) => labels(spec?.selector) },
  }),
  "/Endpoints": layout<k8s.V1Endpoints>({
    columns: {
      Name,
      Endpoints({ subsets = [] }) {
        const all = subsets.flatMap(({ addresses = [], ports }) => {
          const ips = addresses.map(({ ip }) => ip);
          return ports?.flatMap(({ port }) => ips.map((ip) => `${ip.includes(":") ? `[${ip}]` : ip}:${port}`)) ?? ips;
        });
        return subsets.length > 0 ? some(all, 3) : NONE;
      },
      Age,
    },
  }),
  "discovery.k8s.io/EndpointSlice": layout<k8s.V1EndpointSlice>({
    columns: {
      Name,
      AddressType: ({ addressType }) => addressType,
      Ports: ({ ports }) => some(ports?.map(({ port, name }) => port ?? name ?? "*") ?? [], 3) || UNSET,
      Endpoints: ({ endpoints }) => some(endpoints?.flatMap(({ addresses }) => addresses) ?? [], 3) || UNSET,
      Age,
    },
  }),
  "networking.k8s.io/Ingress": layout<k8s.V1Ingress>({
    columns: {
      Name,
      Class: ({ spec }) => spec?.ingressClassName ?? NONE,
      Hosts: ({ spec }) => some(spec?.rules?.flatMap(({ host }) => host || []) ?? [], 3) || "*",
      Address: ({ status }) => balancers(status).join(),
      Ports: ({ spec }) => (spec?.tls?.length ? "80, 443" : "80"),
      Age,
    },
  }),
  "networking.k8s.io/NetworkPolicy": layout<k8s.V1NetworkPolicy>({
    columns: { Name, "Pod-Selector": ({ spec }) => selector(spec?.podSelector), Age },
  }),
};
