import { armor } from 'age-encryption';
import { readIdentities } from '../audit/keys.ts';
import { errorMessage } from '../api/text.ts';
import { decodeText } from './yaml-reader.ts';

/** Whether it was written with `age --armor`. */
export function isArmored(bytes: Buffer): boolean {
  return bytes.toString('latin1', 0, 100).trimStart().startsWith('-----BEGIN AGE');
}

export function withoutArmor(bytes: Buffer): Buffer {
  return isArmored(bytes) ? Buffer.from(armor.decode(bytes.toString())) : bytes;
}

/** The YAML in an age file. An error's message goes after the vault's name. */
export async function decryptVault(bytes: Buffer, identityFile: string): Promise<string> {
  const decrypter = await readIdentities(identityFile).catch((error: unknown) => {
    throw new Error(`its key cannot be read: ${errorMessage(error)}`);
  });
  let plain: Uint8Array;
  try {
    plain = await decrypter.decrypt(withoutArmor(bytes));
  } catch (error) {
    // The library's message can quote the file, which may be a plain one that was misnamed.
    const otherKey = errorMessage(error).includes('no identity matched');
    throw new Error(otherKey ? `is not encrypted for the key in ${identityFile}` : 'is damaged, or is not an age file');
  }
  return decodeText(plain, 'once decrypted');
}
