import type * as k8s from "@kubernetes/client-node";
import { Age, type Layouts, layout, Name, type Read } from "./column.ts";

type Volume = k8s.V1PersistentVolume | k8s.V1PersistentVolumeClaim;

const MODES = { ReadWriteOnce: "RWO", ReadOnlyMany: "ROX", ReadWriteMany: "RWX", ReadWriteOncePod: "RWOP" };

function accessModes(modes: string[] = []): string {
  return Object.entries(MODES)
    .flatMap(([mode, short]) => (modes.includes(mode) ? short : []))
    .join();
}

const Status: Read<Volume> = ({ metadata, status }) => (metadata?.deletionTimestamp ? "Terminating" : status?.phase);

const classes: Record<string, Read<Volume>> = {
  StorageClass: ({ metadata, spec }) =>
    metadata?.annotations?.["volume.beta.kubernetes.io/storage-class"] ?? spec?.storageClassName,
  VolumeAttributesClass: ({ spec }) => spec?.volumeAttributesClassName ?? "<unset>",
};

const wide: Record<string, Read<Volume>> = { VolumeMode: ({ spec }) => spec?.volumeMode ?? "<unset>" };

const size = (...maps: (object | undefined)[]): number => maps.flatMap((map) => Object.keys(map ?? {})).length;

export const storage: Layouts = {
  "/PersistentVolumeClaim": layout<k8s.V1PersistentVolumeClaim>({
    columns: {
      Name,
      Status,
      Volume: ({ spec }) => spec?.volumeName,
      Capacity: ({ spec, status }) => spec?.volumeName && (status?.capacity?.storage ?? "0"),
      "Access Modes": ({ spec, status }) => spec?.volumeName && accessModes(status?.accessModes),
      ...classes,
      Age,
    },
    wide,
  }),
  "/PersistentVolume": layout<k8s.V1PersistentVolume>({
    columns: {
      Name,
      Capacity: ({ spec }) => spec?.capacity?.storage,
      "Access Modes": ({ spec }) => accessModes(spec?.accessModes),
      "Reclaim Policy": ({ spec }) => spec?.persistentVolumeReclaimPolicy,
      Status,
      Claim: ({ spec }) => spec?.claimRef && `${spec.claimRef.namespace ?? ""}/${spec.claimRef.name ?? ""}`,
      ...classes,
      Reason: ({ status }) => status?.reason,
      Age,
    },
    wide,
  }),
  "storage.k8s.io/StorageClass": layout<k8s.V1StorageClass>({
    columns: {
      Name({ metadata }) {
        const marks = ["", "beta."].map(
          (stage) => metadata?.annotations?.[`storageclass.${stage}kubernetes.io/is-default-class`],
        );
        return `${metadata?.name}${marks.includes("true") ? " (default)" : ""}`;
      },
      Provisioner: ({ provisioner }) => provisioner,
      ReclaimPolicy: ({ reclaimPolicy = "Delete" }) => reclaimPolicy,
      VolumeBindingMode: ({ volumeBindingMode = "Immediate" }) => volumeBindingMode,
      AllowVolumeExpansion: ({ allowVolumeExpansion = false }) => allowVolumeExpansion,
      Age,
    },
  }),
  "/ConfigMap": layout<k8s.V1ConfigMap>({
    columns: { Name, Data: ({ data, binaryData }) => size(data, binaryData), Age },
  }),
  "/Secret": layout<k8s.V1Secret>({
    columns: { Name, Type: ({ type }) => type, Data: ({ data }) => size(data), Age },
  }),
};
