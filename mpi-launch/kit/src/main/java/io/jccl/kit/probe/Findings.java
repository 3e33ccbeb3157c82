package io.jccl.kit.probe;

/** Prints the lines that the bundle's script copies into its summary. Only rank 0's are printed. */
final class Findings {
    private final boolean prints;

    Findings(boolean prints) {
        this.prints = prints;
    }

    void compare(String subject, Object emulated, Object seen) {
        if (emulated.equals(seen)) {
            print("agrees", subject + ": " + seen);
        } else {
            print("DIFFERS", subject + ": " + seen + " (the emulator's rule: " + emulated + ")");
        }
    }

    void measured(String subject, String figure) {
        print("measured", subject + ": " + figure);
    }

    void notProbed(String subject, String reason) {
        print("not probed", subject + ": " + reason);
    }

    private void print(String verdict, String text) {
        if (prints) {
            System.out.println("finding: " + verdict + "  " + text);
        }
    }
}
