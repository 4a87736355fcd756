#!/bin/bash
# Stands in for `dotnet publish`, ilc, the linker and `pgoc rewrite --target nativeaot`, by the name that it is run under.
# Each logs how it was called. The "binary" runs the program's IL on CoreCLR.
package="$LAB/my packages/ilcompiler/10.0.12"

case $(basename "$0") in
dotnet)
    [ "$1" = publish ] || exec "$REAL_ROOT/dotnet" "$@"
    echo "$*" >> "$LAB/publish.log"
    [ ! -e "$LAB/offline" ] || { echo 'App.csproj : error NU1301: Unable to load the service index'; exit 1; }
    grep -q '<PublishAot>true' App.csproj && mkdir -p obj/native || exit
    printf '%s\n' obj/App.dll -o:obj/native/App.o "-r:$package/lib/System.Linq.dll" "-r:$package/native/System.Private.CoreLib.dll" \
        -O -g --exportsfile:obj/native/App.exports --export-dynamic-symbol:DotNetRuntimeDebugHeader \
        --feature:System.Linq.Enumerable.IsSizeOptimized=true > obj/native/App.ilc.rsp
    cat <<END
{ "Properties": { "CppLinker": "$LAB/linker", "IlcToolsPath": "$package/tools/", "NativeIntermediateOutputPath": "obj/native/" },
  "Items": { "LinkerArg": [{ "Identity": "\"$package/native/libRuntime.a\"" }, { "Identity": "-pie -Wl,-pie" }] } }
END
    ;;
pgoc)
    [ "$1" = rewrite ] || exec "$REAL_PGOC" "$@"
    echo "$*" >> "$LAB/rewrite.log"
    kept=()
    while [ $# -gt 0 ]; do
        case $1 in --framework) shift ;; nativeaot) kept+=(coreclr) ;; *) kept+=("$1") ;; esac
        shift
    done
    exec "$REAL_PGOC" "${kept[@]}"
    ;;
ilc)
    lines=${1#@}
    cp "$lines" "$(mktemp "$LAB/ilc-XXXXXX.rsp")"
    ! grep -qx -- --unknown "$lines" || { echo 'Unrecognized option' >&2; kill -ABRT $$; }
    ! grep -qx -- --broken "$lines" || echo "ILC: Method '[Program]D.Drop()' will always throw because: Failed to load assembly 'Gone'"
    main=$(head -1 "$lines")
    size=18 call='call     [rax+0x20]'
    if grep -q -- --mibc "$lines" || grep -q '^# changed' "$0"; then size=50 call='xor      eax, eax'; fi
    printf '#!/bin/sh\n# %s\nexec "%s/dotnet" exec "$(dirname "$0")/%s" "$@"\n' "$size $(cat "$main" "${main%/*}/Program.dll" | cksum)" \
        "$REAL_ROOT" "${main##*/}" > App.o
    cat > map.xml <<END
<?xml version="1.0" encoding="utf-8"?>
<ObjectNodes>
  <Metadata Name="__embedded_metadata" Length="60033" Hash="7384" />
  <MethodCode Name="Program_D__Drop" Length="$size" Hash="2f61" />
  <MethodCode Name="S_P_CoreLib_System_Span_1&lt;System___Canon&gt;__Fill" Length="100" Hash="3d22" />
</ObjectNodes>
END
    printf '; Assembly listing for method D:Drop():this (FullOpts)\n\nG_M000_IG01:   ;; offset=0x0000\n       %s\n \n; Total bytes of code %s\n' \
        "$call" $size > listing.txt
    ;;
linker)
    printf '%s\n' "$@" > "$LAB/linker.log"
    install "$1" "$3"
    ;;
esac
