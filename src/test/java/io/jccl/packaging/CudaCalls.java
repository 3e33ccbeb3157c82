package io.jccl.packaging;

import com.tngtech.archunit.core.domain.AccessTarget.CodeUnitAccessTarget;
import com.tngtech.archunit.core.domain.JavaCodeUnitAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.jccl.launch.Peers;
import io.jccl.testing.Job;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What JCCL's compiled classes call in JavaCPP and its CUDA preset, and what NVIDIA's real libraries have. */
final class CudaCalls {
    /** Methods and constructors, method references included. */
    static final List<CodeUnitAccessTarget> TARGETS = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests()).importPackages("io.jccl").stream()
                    .flatMap(type -> type.getCodeUnitAccessesFromSelf().stream())
                    .<CodeUnitAccessTarget>map(JavaCodeUnitAccess::getTarget)
                    .filter(target -> target.getOwner().getPackageName().startsWith("org.bytedeco."))
                    .toList();

    private CudaCalls() {}

    /** The names of the C functions that JCCL calls in those classes of the preset, such as {@code cudart}. */
    static Set<String> functions(String... classes) {
        return TARGETS.stream()
                .filter(target -> Stream.of(classes)
                        .anyMatch(name -> target.getOwner().getName().equals("org.bytedeco.cuda.global." + name)))
                .map(CodeUnitAccessTarget::getName)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** The symbols of a peer's NCCL, CUDA runtime and driver. */
    static List<String> exportedBy(String peer, int cuda) {
        return Stream.of("libnccl.so.2", "libcudart.so." + cuda, "libcuda.so.1")
                .flatMap(library -> symbols("--defined-only", Peers.file(peer, "lib/" + library)))
                .toList();
    }

    static Stream<String> symbols(String selection, String library) {
        return Job.command("nm", "--dynamic", selection, "--format=just-symbols", library)
                .run()
                .succeeded()
                .lines()
                .map(symbol -> symbol.replaceFirst("@.*", ""));
    }
}
