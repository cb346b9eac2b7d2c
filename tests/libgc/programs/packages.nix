# A package set in the manner of Nixpkgs: a fixed point, overlays, string building and JSON.
let
  inherit (builtins) genList foldl' listToAttrs mapAttrs attrValues concatStringsSep toJSON fromJSON;
  size = fromJSON (builtins.getEnv "JOB_SIZE");
  count = size * 100;
  nameOf = i: "package-${toString i}";
  fix = f: let self = f self; in self;
  extend = base: overlay: self: let super = base self; in super // overlay self super;

  base = self: listToAttrs (genList (i: {
    name = nameOf i;
    value = rec {
      name = nameOf i;
      inputs = if i == 0 then [ ] else map (d: self.${nameOf (i / d)}) [ 2 3 5 ];
      depth = foldl' (most: input: if input.depth >= most then input.depth + 1 else most) 0 inputs;
      flags = genList (n: "--with-${name}-${toString n}") 8;
      meta = { inherit name depth; outputs = [ "out" "dev" ]; };
    };
  }) count);

  overlay = level: self: super: mapAttrs (name: package: package // {
    flags = builtins.filter (flag: builtins.stringLength flag > level) package.flags
      ++ map (input: "-L${input.name}/${toString level}") package.inputs;
    meta = fromJSON (toJSON (package.meta // { inherit level; }));
  }) super;

  packages = fix (foldl' extend base (genList overlay 6));
  describe = package: builtins.hashString "sha256"
    (concatStringsSep " " (builtins.sort builtins.lessThan package.flags) + toJSON package.meta);
in
builtins.hashString "sha256" (concatStringsSep "" (map describe (attrValues packages)))
