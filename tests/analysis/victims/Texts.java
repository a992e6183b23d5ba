import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Keeps each line of a file as a string. Run from source, it has the compiler's messages too. */
public class Texts {
    static List<String> kept;

    public static void main(String[] arguments) throws Exception {
        kept = Files.readAllLines(Path.of(arguments[0]));
        System.out.println("ready");
        System.in.read();
    }
}
